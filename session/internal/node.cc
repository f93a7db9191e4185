#include "tenon/session/internal/node.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "tenon/host/internal/host_kernels.h"

namespace tenon::session {

TensorName::TensorName(std::string_view text) : node(text) {
  is_control = absl::ConsumePrefix(&node, "^");
  const size_t first = node.find(':');
  if (is_control || first == std::string_view::npos) return;
  const size_t last = node.rfind(':');
  if (!absl::SimpleAtoi(node.substr(last + 1), &index) || index < 0) return;
  if (first < last) argument = node.substr(first + 1, last - first - 1);
  node = node.substr(0, first);
}

bool IsAnonymous(const Node& variable) {
  return AttributeOr(variable, "shared_name", std::string()) == internal::kAnonymousName;
}

std::optional<Shape> DeclaredShape(const Node& node) {
  const auto* extents = FindAttribute<std::vector<int64_t>>(node, "shape");
  if (extents == nullptr) return std::nullopt;
  return Shape(extents->begin(), extents->end());
}

uint64_t DeclaredBytes(const Node& variable) {
  const DType dtype = AttributeOr(variable, "dtype", DType::kInvalid);
  return CountElements(dtype, DeclaredShape(variable).value_or(Shape{0})).value_or(0) *
         SizeOf(dtype);
}

DType DeclaredDType(const Node& node, int output) {
  if (output == 0 && (IsVariable(node) || IsPlaceholder(node)))
    return AttributeOr(node, "dtype", DType::kInvalid);
  for (const char* name : {"Tout", "T"}) {
    const auto* dtypes = FindAttribute<std::vector<DType>>(node, name);
    if (dtypes != nullptr && static_cast<size_t>(output) < dtypes->size()) return (*dtypes)[output];
  }
  if (output != 0) return DType::kInvalid;
  // Their T is that of their inputs.
  for (const char* op : {"Less", "Greater", "Equal", "NotEqual", "Logical", "Is"}) {
    if (node.op.starts_with(op)) return DType::kBool;
  }
  if (node.op == "Rank") return DType::kInt32;
  for (const char* name : {"dtype", "DstT", "out_type", "output_type", "Tout", "Tparams", "T"}) {
    if (const DType* dtype = FindAttribute<DType>(node, name)) return *dtype;
  }
  return DType::kInvalid;
}

absl::Status CheckFits(const Node& node, DType dtype, const std::optional<Shape>& shape,
                       const AnyTensor& value) {
  if (!value.has_value())
    return InvalidArgument("the tensor for ", Describe(node), " holds no value");
  if (dtype == DType::kInvalid) dtype = value.dtype();
  const auto fits = [](int64_t declared, int64_t actual) {
    return declared < 0 || declared == actual;
  };
  if (dtype == value.dtype() &&
      (!shape.has_value() || std::ranges::equal(*shape, value.shape(), fits)))
    return absl::OkStatus();
  return InvalidArgument(Describe(node), " is ",
                         shape.has_value() ? tenon::Describe(dtype, *shape) : NameOf(dtype),
                         ", the value is ", value.Describe());
}

absl::Status CheckFitsDeclaration(const Node& node, const AnyTensor& value) {
  return CheckFits(node, DeclaredDType(node, 0), DeclaredShape(node), value);
}

std::string Describe(const Node& node) {
  return IsVariable(node) ? absl::StrCat("variable '", node.name, "'")
                          : absl::StrCat("node '", node.name, "' (", node.op, ")");
}

absl::Status CheckHeld(DType dtype) {
  if (kAllDTypes.contains(dtype)) return absl::OkStatus();
  if (dtype == DType::kInvalid) return InvalidArgument("it has no dtype");
  return absl::UnimplementedError(
      absl::StrCat("Tenon holds numbers and bools, not ", NameOf(dtype)));
}

}  // namespace tenon::session
