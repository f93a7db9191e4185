// Passing one checkpoint's entries on to another.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "tenon/session/checkpoint/internal/source.h"

namespace tenon::checkpoint {

// The entry's stored bytes, verified as they pass. The checkpoint must outlive the source.
Source CopyOf(const Checkpoint& checkpoint, const CheckpointEntry& entry);

// Makes the sources an update of a SavedModel's variables, whose graph needs every stored entry:
// each takes the key of the one that it replaces, and the others are added. `stored` must outlive
// them.
absl::Status CompleteFrom(const Checkpoint& stored, std::vector<Source>& sources);

}  // namespace tenon::checkpoint
