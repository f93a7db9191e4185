// The names of a checkpoint's files, and the "checkpoint" file that names a folder's latest.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/internal/file.h"

namespace tenon::checkpoint {

bool IsSafetensors(const Path& path);
Path IndexPath(const Path& prefix);
Path ShardPath(const Path& prefix, int shard, int count);
Path StatePath(const Path& folder);

// The number of shards, if `name` is that of one of the prefix's data files.
std::optional<int> ShardCountOf(const Path& prefix, std::string_view name);

// The safetensors file or the prefix that a reader means by `path`.
absl::StatusOr<Path> FindSource(const Path& path);
// Likewise for a writer, and absolute.
absl::StatusOr<Path> FindDestination(const Path& path);

// Whether a destination is the bundle from which a SavedModel restores its variables.
bool IsOfSavedModel(const Path& prefix);

// Whether a tf.train.CheckpointManager wrote the folder's "checkpoint" file.
bool HasCheckpointManager(const Path& folder);

// New contents for the "checkpoint" file beside the prefix, which name it as the latest. None if
// there is a file of that name that is something else.
absl::StatusOr<std::optional<std::string>> StateNaming(const Path& prefix);

}  // namespace tenon::checkpoint
