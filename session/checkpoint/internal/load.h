// Reads tensors onto devices, on several threads.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tenon/session/checkpoint/checkpoint.h"
#include "tenon/session/checkpoint/internal/region.h"

namespace tenon::checkpoint {

// An entry, to be taken as having the joint's shape and cut into its regions.
struct Load {
  const CheckpointEntry* entry;
  Joint joint;
  int axis;
  Few<Device*> devices;  // One for each region.
};

// Like Checkpoint::Find, with an error for a name that is not there.
absl::StatusOr<const CheckpointEntry*> Require(const Checkpoint& checkpoint, std::string_view name);

// What to do with a tensor for which its device has no memory. AssignAll accepts one in host
// memory.
enum class OutOfMemoryPolicy { kFail, kKeepOnHost };

// Returns the parts of all the loads, in order.
absl::StatusOr<std::vector<AnyTensor>> LoadAll(const Catalog& catalog, std::span<const Load> loads,
                                               OutOfMemoryPolicy policy, const Progress& progress);

// Checkpoint::ReadAll, with a choice of `policy`.
absl::StatusOr<std::vector<AnyTensor>> LoadRequests(const Checkpoint& checkpoint,
                                                    std::span<const Checkpoint::Request> requests,
                                                    OutOfMemoryPolicy policy,
                                                    const Progress& progress);

}  // namespace tenon::checkpoint
