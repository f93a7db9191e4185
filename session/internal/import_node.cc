#include <algorithm>
#include <optional>
#include <utility>

#include "tenon/host/internal/tensor_proto.h"
#include "tenon/session/internal/import.h"

namespace tenon::session {
namespace {

// Before this version, a placeholder of unknown shape was written as a scalar.
constexpr int kFirstVersionWithScalarPlaceholders = 22;

DType ToDType(int type) {
  return static_cast<DType>(type > TN_REFERENCE_TO ? type - TN_REFERENCE_TO : type);
}

std::vector<int64_t> ExtentsOf(const proto::TensorShapeProto& shape) {
  std::vector<int64_t> extents;
  for (const auto& dim : shape.dim()) extents.push_back(dim.size());
  return extents;
}

template <class T, class Items, class Convert = std::identity>
std::vector<T> ListOf(const Items& items, Convert convert = {}) {
  std::vector<T> list;
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

std::optional<AttributeValue> ToList(const proto::AttrValue::ListValue& list) {
  if (!list.s().empty()) return ListOf<std::string>(list.s());
  if (!list.f().empty()) return ListOf<double>(list.f());
  if (!list.type().empty()) return ListOf<DType>(list.type(), ToDType);
  if (!list.func().empty())
    return ListOf<std::string>(list.func(), [](const auto& function) { return function.name(); });
  if (!list.b().empty() || !list.shape().empty() || !list.tensor().empty()) return std::nullopt;
  return ListOf<int64_t>(list.i());
}

std::optional<AttributeValue> ToAttribute(const proto::AttrValue& value) {
  switch (value.value_case()) {
    case proto::AttrValue::kList:
      return ToList(value.list());
    case proto::AttrValue::kS:
      return value.s();
    case proto::AttrValue::kI:
      return value.i();
    case proto::AttrValue::kF:
      return double{value.f()};
    case proto::AttrValue::kB:
      return value.b();
    case proto::AttrValue::kType:
      return ToDType(value.type());
    case proto::AttrValue::kFunc:
      return value.func().name();
    case proto::AttrValue::kShape:
      if (value.shape().unknown_rank()) return std::nullopt;
      return ExtentsOf(value.shape());
    default:
      return std::nullopt;
  }
}

absl::Status ImportConstant(const proto::TensorProto& tensor, Node& node) {
  const DType dtype = ToDType(tensor.dtype());
  const std::vector<int64_t> extents = ExtentsOf(tensor.tensor_shape());
  node.attributes["dtype"] = dtype;
  node.attributes["shape"] = extents;
  if (dtype == DType::kString)
    node.attributes["strings"] = ListOf<std::string>(tensor.string_val());
  if (!kAllDTypes.contains(dtype)) return absl::OkStatus();

  TN_ASSIGN_OR_RETURN(const int64_t size, CountElements(dtype, extents));
  const bool is_listed = tensor.tensor_content().empty();
  std::string copy = is_listed ? internal::GetListedBytes(tensor, dtype) : "";
  if (!is_listed && dtype == DType::kBool) {
    for (const char byte : tensor.tensor_content()) copy.push_back(byte != 0 ? 1 : 0);
  }
  const std::span bytes = std::as_bytes(std::span(copy.empty() ? tensor.tensor_content() : copy));
  const auto count = static_cast<int64_t>(bytes.size() / SizeOf(dtype));
  const Shape shape =
      is_listed && count < size ? Shape{count} : Shape(extents.begin(), extents.end());
  TN_ASSIGN_OR_RETURN(node.value, AnyTensor::FromBytes(kHost, dtype, shape, bytes));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Node> ImportNode(const proto::NodeDef& definition, int producer) {
  Node node = {.name = definition.name(),
               .op = definition.op(),
               .inputs = ListOf<std::string>(definition.input()),
               .device = definition.device()};
  for (const auto& [name, value] : definition.attr()) {
    // Of TensorFlow's notes to itself, only the colocation of variables matters here.
    if (name.starts_with('_') && !(name == "_class" && IsVariable(node))) continue;
    if (std::optional<AttributeValue> attribute = ToAttribute(value))
      node.attributes.emplace(name, *std::move(attribute));
  }
  const bool has_vague_scalars =
      node.op == "Variable" ||
      (node.op == "Placeholder" && producer < kFirstVersionWithScalarPlaceholders);
  if (has_vague_scalars && DeclaredShape(node) == Shape()) node.attributes.erase("shape");

  const auto value = definition.attr().find("value");
  if (node.op == "Const" && value != definition.attr().end())
    TN_RETURN_IF_ERROR(Within(Describe(node), ImportConstant(value->second.tensor(), node)));
  return node;
}

}  // namespace tenon::session
