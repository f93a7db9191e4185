#include "tenon/host/internal/builtin_ops.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace tenon::internal {
namespace {

constexpr char kResource[] = "resource: resource";
constexpr char kIndices[] = "indices: Tindices";
constexpr char kDType[] = "dtype: type";
constexpr char kIndexType[] = "Tindices: {int32, int64}";

void AddAssignment(std::vector<OpSpec>& ops, const char* name, std::vector<std::string> attributes,
                   const char* summary) {
  ops.push_back({name, {kResource, "value: dtype"}, {}, attributes, summary});
  attributes.emplace_back("N: int >= 1");
  ops.push_back({absl::StrCat(name, "List"),
                 {"resource: N * resource", "value: N * dtype"},
                 {},
                 attributes,
                 absl::StrCat(name, " for N variables: all of them or none.")});
  ops.back().is_tenon_only = true;
}

}  // namespace

std::vector<OpSpec> VariableOps() {
  std::vector<OpSpec> ops = {
      {"VarHandleOp",
       {},
       {kResource},
       {"container: string = ''", "shared_name: string = ''", "debug_name: string = ''", kDType,
        "shape: shape", "allowed_devices: list(string) = []"},
       "Makes an uninitialized variable, or finds the one with this shared name on the device.",
       "`shape` and `allowed_devices` have no effect."},
      {"ReadVariableOp",
       {kResource},
       {"value: dtype"},
       {kDType},
       "Takes a snapshot of a variable."},
      {"VarIsInitializedOp",
       {kResource},
       {"is_initialized: bool"},
       {},
       "Tells whether a variable has a value."},
      {"VariableShape",
       {"input: resource"},
       {"output: out_type"},
       {"out_type: {int32, int64} = DT_INT32"},
       "Gives a variable's shape."},
      {"DestroyResourceOp",
       {kResource},
       {},
       {"ignore_lookup_error: bool = true"},
       "Drops a variable's value, and leaves it uninitialized."},
      {"DisableCopyOnRead",
       {kResource},
       {},
       {},
       "Lets reads and assigns share the variable's buffer again."},
      {"ResourceCountUpTo",
       {kResource},
       {"output: T"},
       {"limit: int", "T: {int32, int64}"},
       "Adds 1 to a scalar variable, and gives its value before that.",
       "At `limit` or above it fails with `OUT_OF_RANGE`. The comparison is in int64."},
  };
  AddAssignment(ops, "AssignVariableOp", {kDType, "validate_shape: bool = false"},
                "Gives a variable a value.");
  AddAssignment(ops, "AssignAddVariableOp", {kDType},
                "Adds a value of the same shape to a variable.");
  AddAssignment(ops, "AssignSubVariableOp", {kDType},
                "Subtracts a value of the same shape from a variable.");
  return ops;
}

std::vector<OpSpec> SparseOps() {
  std::vector<OpSpec> ops = {
      {"ResourceGather",
       {kResource, kIndices},
       {"output: dtype"},
       {"batch_dims: int = 0", "validate_indices: bool = true", kDType, kIndexType},
       "Copies slices from along axis `batch_dims`. The indices share the axes before it.",
       "Every index is checked against its own batch, where TensorFlow's kernel may read the "
       "next."},
      {"ResourceGatherNd",
       {kResource, kIndices},
       {"output: dtype"},
       {kDType, kIndexType},
       "Copies the slices whose positions lie along the indices' last axis."},
  };
  constexpr struct {
    const char* name;
    const char* formula;
    bool has_nd_form;
    const char* note = "";
  } kScatters[] = {
      {"Update", "row = update", true},
      {"Add", "row += update", true},
      {"Sub", "row -= update", true},
      {"Mul", "row *= update", false},
      {"Div", "row /= update", false,
       "Integers round towards zero, and a zero divisor is refused. Other dtypes divide by zero as "
       "IEEE 754 says, where TensorFlow's kernel refuses."},
      {"Min", "row = update < row ? update : row", true},
      {"Max", "row = update > row ? update : row", true},
  };
  for (const auto& [name, formula, has_nd_form, note] : kScatters) {
    ops.push_back(
        {absl::StrCat("ResourceScatter", name),
         {kResource, kIndices, "updates: dtype"},
         {},
         {name == std::string_view("Update") ? kDType : "dtype: numbertype", kIndexType},
         absl::StrCat("`", formula, "` for each index in order. `updates` may be a scalar."),
         note});
    if (!has_nd_form) continue;
    ops.push_back(
        {absl::StrCat("ResourceScatterNd", name),
         {"ref: resource", kIndices, "updates: T"},
         {},
         {"T: type", kIndexType, "use_locking: bool = true", "bad_indices_policy: string = ''"},
         absl::StrCat("`", formula, "` for each position along the indices' last axis, in order."),
         "With the policy `IGNORE`, positions out of range are skipped. A vector of indices is a "
         "list of rows if `updates` has the variable's rank, as TensorFlow's kernel checks it, and "
         "otherwise one position, as its docs say."});
  }
  ops.push_back({"ResourceStridedSliceAssign",
                 {"ref: resource", "begin: Index", "end: Index", "strides: Index", "value: T"},
                 {},
                 {"T: type", "Index: {int32, int64}", "begin_mask: int = 0", "end_mask: int = 0",
                  "ellipsis_mask: int = 0", "new_axis_mask: int = 0", "shrink_axis_mask: int = 0"},
                 "`ref[begin:end:strides] = value`, with the ranges and masks of `StridedSlice`.",
                 "`value` is broadcast to the slice's shape, though TensorFlow's docs say that it "
                 "is not, and "
                 "may have extra leading axes of extent 1. An empty slice takes a value of any "
                 "shape. The variable becomes copy-on-read. The SDK's kernel writes a slice of "
                 "more than 2^21 short or 2^18 long pieces to a temporary copy of the range that "
                 "it spans, so that a failure changes nothing."});
  return ops;
}

bool OnlyReadsVariables(std::string_view op) {
  return op == "ReadVariableOp" || op == "VarIsInitializedOp" || op == "VariableShape" ||
         op == "ResourceGather" || op == "ResourceGatherNd";
}

}  // namespace tenon::internal
