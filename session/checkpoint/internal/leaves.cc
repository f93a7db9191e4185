#include "tenon/session/checkpoint/internal/leaves.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {
namespace {

// Replaces the start of a name.
struct Rename {
  std::string Apply(std::string_view name) const { return absl::StrCat(to, name.substr(length)); }

  size_t length = 0;
  std::string_view to;
};

class Renamer {
 public:
  explicit Renamer(const Renames& renames) : renames_(renames) {}

  // By the longest key that is the name, or one of its scopes. The outermost scope is "".
  Rename Find(std::string_view name) {
    Rename longest;
    for (size_t length = 0; length <= name.size() && !renames_.empty(); ++length) {
      if (length > 0 && length < name.size() && name[length - 1] != '/') continue;
      if (const auto found = renames_.find(name.substr(0, length)); found != renames_.end()) {
        matched_.insert(found->first);
        longest = {length, found->second};
      }
    }
    return longest;
  }

  std::string Renamed(std::string_view name) { return Find(name).Apply(name); }

  // A mistyped key would otherwise restore the tensor that it was meant to avoid.
  absl::Status CheckAllMatched() const {
    for (const auto& [from, to] : renames_) {
      if (matched_.contains(from)) continue;
      return InvalidArgument("rename has the key '", from,
                             "', which is no item's name, nor a scope of one that ends in '/'");
    }
    return absl::OkStatus();
  }

 private:
  const Renames& renames_;
  absl::flat_hash_set<std::string_view> matched_;
};

absl::Status CheckParts(const std::string& name, const Partitioned& partitioned) {
  if (partitioned.parts.empty()) return InvalidArgument("'", name, "' has no parts");
  const DType dtype = partitioned.parts.front().dtype();
  for (const AnyVariable& part : partitioned.parts) {
    if (part.dtype() != dtype) {
      return InvalidArgument("'", name, "' has parts of ", NameOf(dtype), " and of ",
                             NameOf(part.dtype()));
    }
  }
  return absl::OkStatus();
}

class Expander {
 public:
  Expander(const Renames& renames, size_t item_count) : renamer_(renames) {
    leaves_.reserve(item_count);
  }

  absl::Status Add(const std::string& name, const AnyVariable& variable) {
    leaves_.push_back({name, renamer_.Renamed(name), Parts{{&variable, 1}}});
    return absl::OkStatus();
  }

  absl::Status Add(const std::string& name, const AnyTensor& tensor) {
    leaves_.push_back({name, renamer_.Renamed(name), tensor});
    if (kAllDTypes.contains(tensor.dtype())) return absl::OkStatus();
    return InvalidArgument("'", name, "' holds no numbers or bools");
  }

  absl::Status Add(const std::string& name, const Partitioned& partitioned) {
    TN_RETURN_IF_ERROR(CheckParts(name, partitioned));
    leaves_.push_back({name, renamer_.Renamed(name), Parts{partitioned.parts, partitioned.axis}});
    return absl::OkStatus();
  }

  absl::Status Add(const std::string& name, Optimizer* optimizer) {
    if (optimizer == nullptr) return InvalidArgument("the optimizer '", name, "' is null");
    optimizers_.emplace_back(name, optimizer);
    return absl::OkStatus();
  }

  // Optimizers come last, since their slots are named after the variables.
  absl::StatusOr<std::vector<Leaf>> Finish() && {
    if (!optimizers_.empty()) NoteListedVariables();
    for (const auto& [name, optimizer] : optimizers_) AddState(name, optimizer);
    TN_RETURN_IF_ERROR(renamer_.CheckAllMatched());
    return std::move(leaves_);
  }

 private:
  struct Names {
    std::string name;
    std::string key;
  };

  void NoteListedVariables() {
    for (const Leaf& leaf : leaves_) {
      const auto* parts = std::get_if<Parts>(&leaf.value);
      if (parts == nullptr) continue;
      for (size_t i = 0; i < parts->variables.size(); ++i) {
        const std::string suffix = parts->variables.size() > 1 ? absl::StrCat("/part_", i) : "";
        listed_.try_emplace(parts->variables[i].handle().storage(),
                            Names{leaf.name + suffix, leaf.key + suffix});
      }
    }
  }

  Names NamesOf(const Optimizer& optimizer, size_t place) {
    const AnyVariable& variable = optimizer.variables()[place];
    const auto found = listed_.find(variable.handle().storage());
    if (found != listed_.end()) return found->second;
    const std::string name = variable.has_given_name() ? variable.name() : absl::StrCat(place);
    return {name, renamer_.Renamed(name)};
  }

  void AddState(const std::string& name, Optimizer* optimizer) {
    const auto add = [&](std::string_view field, const Names& trained, auto value) {
      const std::string head = absl::StrCat(name, "/", field);
      const std::string full = head + trained.name;
      const Rename rename =
          std::ranges::max({renamer_.Find(name), renamer_.Find(full)}, {}, &Rename::length);
      // A slot follows its variable, unless a key reaches into that part of its name.
      std::string key =
          rename.length > head.size() ? rename.Apply(full) : rename.Apply(head) + trained.key;
      leaves_.push_back({full, std::move(key), std::move(value)});
    };
    add("step_count", {}, StepCount{optimizer});
    add("learning_rate", {}, LearningRate{optimizer});
    for (const auto& [slot, variables] : optimizer->slots()) {
      for (size_t i = 0; i < variables.size(); ++i)
        add(slot + "/", NamesOf(*optimizer, i), Parts{{&variables[i], 1}});
    }
  }

  Renamer renamer_;
  std::vector<Leaf> leaves_;
  absl::flat_hash_map<const void*, Names> listed_;
  std::vector<std::pair<std::string, Optimizer*>> optimizers_;
};

}  // namespace

absl::StatusOr<std::vector<Leaf>> LeavesOf(const std::vector<CheckpointItem>& items,
                                           const Renames& renames) {
  Expander expander(renames, items.size());
  for (const CheckpointItem& item : items) {
    TN_RETURN_IF_ERROR(
        std::visit([&](const auto& value) { return expander.Add(item.name, value); }, item.value));
  }
  return std::move(expander).Finish();
}

}  // namespace tenon::checkpoint
