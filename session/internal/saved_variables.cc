#include "tenon/session/internal/saved_variables.h"

#include <algorithm>
#include <utility>

#include "tenon/session/checkpoint/checkpoint.h"
#include "tenon/session/checkpoint/internal/load.h"
#include "tenon/session/collections.h"
#include "tenon/session/internal/initialization.h"
#include "tenon/session/ops/strided.h"

namespace tenon::session {
namespace {

const std::string& KeyOf(const VariableRecord& variable) {
  return variable.saved_as.has_value() ? variable.saved_as->key : variable.node->name;
}

const SavedAs::Slice* SliceOf(const VariableRecord& variable) {
  const auto& saved_as = variable.saved_as;
  return saved_as.has_value() && saved_as->slice.has_value() ? &*saved_as->slice : nullptr;
}

VariableList RestoredBySaver(const GraphData& graph) {
  if (!graph.has_saver) return graph.VariablesIn({kGlobalVariables});
  VariableList variables;
  for (const VariableRecord& variable : graph.variables) {
    if (variable.is_restored_by_saver) variables.push_back(&variable);
  }
  return variables;
}

// A variable of several nodes is stored under the key of each that has one.
VariableList AsSaved(std::span<const VariableRecord* const> variables) {
  VariableList saved;
  for (const VariableRecord* variable : variables) {
    const size_t before = saved.size();
    for (const VariableRecord* twin : variable->twins) {
      if (twin->saved_as.has_value()) saved.push_back(twin);
    }
    if (variable->saved_as.has_value() || saved.size() == before) saved.push_back(variable);
  }
  return saved;
}

absl::StatusOr<AnyTensor> PartOf(const AnyTensor& stored, const VariableRecord& variable) {
  const SavedAs::Slice* slice = SliceOf(variable);
  if (slice == nullptr) return stored;
  if (slice->whole == stored.shape()) return Sliced(stored, slice->start, slice->extents);
  return InvalidArgument(Describe(*variable.node), " is a part of ",
                         tenon::Describe(stored.dtype(), slice->whole), ", the value is ",
                         stored.Describe());
}

// Sorts the parts, and returns the axis along which they make the whole.
absl::StatusOr<int> JoiningAxis(VariableList& parts) {
  const auto start_of = [](const VariableRecord* part) -> const Shape& {
    return SliceOf(*part)->start;
  };
  std::ranges::sort(parts, std::less(), start_of);
  const Shape& whole = SliceOf(*parts[0])->whole;
  for (int axis = 0; axis < std::ssize(whole); ++axis) {
    Shape start(whole.size());
    Shape extents = whole;
    const bool tile = std::ranges::all_of(parts, [&](const VariableRecord* part) {
      const SavedAs::Slice& slice = *SliceOf(*part);
      if (slice.start != start || slice.extents.size() != whole.size()) return false;
      extents[axis] = slice.extents[axis];
      return !__builtin_add_overflow(start[axis], extents[axis], &start[axis]) &&
             slice.extents == extents;
    });
    if (tile && start[axis] == whole[axis]) return axis;
  }
  return InvalidArgument("the parts of '", KeyOf(*parts[0]),
                         "' do not join along one axis to make it whole");
}

}  // namespace

absl::Status RestoreVariables(const GraphData& graph, Resources& resources,
                              const std::filesystem::path& path, IfAbsent if_absent,
                              const Interrupt& interrupt) {
  TN_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path));
  const std::string where = checkpoint.path().string();
  VariableList variables;
  std::vector<Checkpoint::Request> requests;
  std::vector<size_t> request_of;  // For each variable. The parts of one tensor share theirs.
  absl::flat_hash_map<std::pair<std::string_view, Device*>, size_t> known;
  std::shared_lock lock(graph.mutex);
  for (const VariableRecord* record : RestoredBySaver(graph)) {
    if (!resources.CanHold(*record)) continue;
    const std::string& key = KeyOf(*record);
    if (checkpoint.Find(key) == nullptr) {
      if (if_absent == IfAbsent::kSkip) continue;
      return absl::NotFoundError(
          absl::StrCat(where, ": it has no '", key, "' for ", Describe(*record->node)));
    }
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, resources.GetVariable(*record));
    Device* device = SliceOf(*record) != nullptr ? kHost : &variable.device();
    const auto [entry, is_new] = known.try_emplace({key, device}, requests.size());
    if (is_new) requests.push_back({key, device});
    variables.push_back(record);
    request_of.push_back(entry->second);
  }
  lock.unlock();

  Progress progress;
  if (interrupt) progress = [&](uint64_t, uint64_t) { return interrupt(); };
  TN_ASSIGN_OR_RETURN(
      std::vector<AnyTensor> stored,
      checkpoint::LoadRequests(checkpoint, requests, checkpoint::OutOfMemoryPolicy::kKeepOnHost,
                               progress));
  std::vector<AnyTensor> values;
  for (size_t i = 0; i < variables.size(); ++i) {
    absl::StatusOr<AnyTensor> value = PartOf(stored[request_of[i]], *variables[i]);
    TN_RETURN_IF_ERROR(Within(where, value.status()));
    values.push_back(*std::move(value));
  }
  stored.clear();  // An unshared value needs no copy for a copy-on-read variable.
  return Within(where, AssignDeclared(graph, resources, variables, std::move(values)));
}

absl::StatusOr<std::vector<CheckpointItem>> ItemsFor(
    const GraphData& graph, Resources& resources,
    std::span<const VariableRecord* const> variables) {
  const std::shared_lock lock(graph.mutex);
  std::vector<CheckpointItem> items;
  std::map<std::string_view, VariableList> partitioned;
  absl::flat_hash_set<const VariableRecord*> seen;
  absl::flat_hash_set<std::string_view> saved_keys;  // Replicas share one.
  for (const VariableRecord* record : AsSaved(variables)) {
    if (!seen.insert(record).second) continue;
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, resources.GetVariable(*record));
    if (SliceOf(*record) != nullptr) {
      partitioned[KeyOf(*record)].push_back(record);
    } else if (!record->saved_as.has_value() || saved_keys.insert(KeyOf(*record)).second) {
      items.push_back({KeyOf(*record), variable});
    }
  }
  for (auto& [key, parts] : partitioned) {
    Partitioned whole;
    TN_ASSIGN_OR_RETURN(whole.axis, JoiningAxis(parts));
    for (const VariableRecord* part : parts) whole.parts.push_back(*resources.GetVariable(*part));
    items.push_back({std::string(key), std::move(whole)});
  }
  return items;
}

}  // namespace tenon::session
