// Writes checkpoints. docs/checkpoints.md has the formats.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/checkpoint.h"
#include "tenon/session/checkpoint/item.h"
#include "tenon/session/checkpoint/progress.h"

namespace tenon {

struct SaveOptions {
  // How many data files a bundle's tensors are spread over.
  int shards = 1;
  // Takes each name as a path of attributes, as in "model/dense/kernel", and writes the keys and
  // the object graph with which tf.train.Checkpoint restores a bundle.
  bool object_graph = false;
  Progress progress;
  // Names a bundle as the latest in its folder's "checkpoint" file.
  bool make_latest = true;
};

// Saves the items as they are at one moment, while other threads may go on training. A path that
// ends in ".safetensors" gets such a file; any other is a bundle's prefix. Missing folders are
// made. The variables of a SavedModel are updated: each item must name a stored tensor of its
// dtype, and all else that is stored stays.
//
// Whenever this fails or is killed, the path holds the previous checkpoint whole, or the new one.
absl::Status SaveCheckpoint(const std::filesystem::path& path,
                            const std::vector<CheckpointItem>& items,
                            const SaveOptions& options = {});

struct ConvertOptions {
  int shards = 1;
  // Leaves out the entries whose dtype the new format lacks, which are otherwise an error.
  bool skip_unsupported = false;
  Progress progress;
};

// Copies every entry, readable or not, as safely as SaveCheckpoint. Returns the names of those left
// out, among which is an object graph or metadata that the new format has no place for. A bundle
// becomes its folder's latest only if there is none.
absl::StatusOr<std::vector<std::string>> ConvertCheckpoint(const Checkpoint& from,
                                                           const std::filesystem::path& to,
                                                           const ConvertOptions& options = {});

}  // namespace tenon
