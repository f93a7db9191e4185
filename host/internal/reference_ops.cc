// The reference forms, derived from the definitions of the resource forms.
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "tenon/host/internal/builtin_ops.h"

namespace tenon::internal {
namespace {

std::string MakeSummary(std::string_view resource_op) {
  return absl::StrCat(resource_op, " on a reference variable.");
}

OpSpec MakeAssignment(const char* name, std::vector<std::string> attributes) {
  return {name,
          {"ref: Ref(T)", "value: T"},
          {"output_ref: Ref(T)"},
          std::move(attributes),
          MakeSummary(absl::StrCat(name, "VariableOp"))};
}

// Keeps the attributes of `resource_op`, and adds an output that forwards input 0.
OpSpec MakeReferenceForm(const OpSpec& resource_op, std::string_view output_name) {
  OpSpec op = {std::string(absl::StripPrefix(resource_op.name, "Resource")),
               resource_op.inputs,
               {absl::StrCat(output_name, ": Ref(T)")},
               resource_op.attributes,
               MakeSummary(resource_op.name)};
  for (std::string& input : op.inputs) absl::StrReplaceAll({{": resource", ": Ref(T)"}}, &input);
  return op;
}

// A scatter's reference form has its own argument names, dtypes and default for `use_locking`.
OpSpec MakeScatter(const OpSpec& resource_op) {
  OpSpec op = MakeReferenceForm(resource_op, "output_ref");
  const bool is_update = op.name.ends_with("Update");
  const char* dtypes = is_update ? "T: type" : "T: numbertype";
  if (op.name == "ScatterMin" || op.name == "ScatterMax")
    dtypes = "T: {half, bfloat16, float, double, int32, int64}";
  op.inputs = {"ref: Ref(T)", "indices: Tindices", "updates: T"};
  op.attributes = {dtypes, "Tindices: {int32, int64}",
                   absl::StrCat("use_locking: bool = ", is_update ? "true" : "false")};
  if (op.name.starts_with("ScatterNd"))
    op.attributes.emplace_back("bad_indices_policy: string = ''");
  return op;
}

bool HasReferenceForm(const OpSpec& optimizer_op) {
  return !optimizer_op.is_tenon_only && !optimizer_op.name.ends_with("KerasMomentum") &&
         !optimizer_op.name.ends_with("AdamWithAmsgrad");
}

}  // namespace

std::vector<OpSpec> ReferenceOps() {
  std::vector<OpSpec> ops = {
      MakeAssignment("Assign",
                     {"T: type", "validate_shape: bool = true", "use_locking: bool = true"}),
      MakeAssignment("AssignAdd", {"T: numbertype", "use_locking: bool = false"}),
      MakeAssignment("AssignSub", {"T: numbertype", "use_locking: bool = false"}),
  };
  for (const OpSpec& op : SparseOps()) {
    if (op.name.starts_with("ResourceScatter")) ops.push_back(MakeScatter(op));
    if (op.name == "ResourceStridedSliceAssign") ops.push_back(MakeReferenceForm(op, "output_ref"));
  }
  for (const OpSpec& op : OptimizerOps()) {
    if (HasReferenceForm(op)) ops.push_back(MakeReferenceForm(op, "out"));
  }
  return ops;
}

}  // namespace tenon::internal
