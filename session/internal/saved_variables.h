// Between a session's variables and the entries of a checkpoint. Callers do not hold the graph's
// lock.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/item.h"
#include "tenon/session/internal/resources.h"
#include "tenon/session/session.h"

namespace tenon::session {

enum class IfAbsent { kSkip, kFail };

// Restores what the graph's saver would, or without one every global variable: all or none. A
// variable whose dtype Tenon lacks is passed over.
absl::Status RestoreVariables(const GraphData& graph, Resources& resources,
                              const std::filesystem::path& path, IfAbsent if_absent,
                              const Interrupt& interrupt);

// The parts of a partitioned variable become one item, and must all be there.
absl::StatusOr<std::vector<CheckpointItem>> ItemsFor(
    const GraphData& graph, Resources& resources, std::span<const VariableRecord* const> variables);

}  // namespace tenon::session
