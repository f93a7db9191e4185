// Reading a node: the names of its inputs, its attributes, and what it declares.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "tenon/host/internal/errors.h"
#include "tenon/session/graph.h"

namespace tenon::session {

using internal::InvalidArgument;
using internal::Within;

// The op of the nodes that stand for a function's arguments.
inline constexpr std::string_view kArgumentOp = "_Arg";

// "node", "node:1", "^node", or as a function's nodes have it, "node:argument:1".
struct TensorName {
  // What has none of these forms is taken whole as a node's name, which no node can have.
  explicit TensorName(std::string_view text);

  std::string_view node;
  std::string_view argument;
  int index = 0;
  bool is_control = false;
};

// Null unless the node has the attribute, and with this type.
template <class T>
const T* FindAttribute(const Node& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

template <class T>
T AttributeOr(const Node& node, std::string_view name, const T& fallback) {
  const T* value = FindAttribute<T>(node, name);
  return value != nullptr ? *value : fallback;
}

inline bool IsRefVariable(const Node& node) {
  const std::string_view op = node.op;
  return op == "VariableV2" || op == "Variable";
}
inline bool IsVariable(const Node& node) {
  return IsRefVariable(node) || std::string_view(node.op) == "VarHandleOp";
}
inline bool IsPlaceholder(const Node& node) { return node.op.starts_with("Placeholder"); }
inline bool IsAssignment(const Node& node) {
  return (node.op == "Assign" || node.op == "AssignVariableOp") && node.inputs.size() >= 2;
}

inline bool IsHandle(const AnyTensor& tensor) { return tensor.dtype() == DType::kResource; }

// Whether each run of this VarHandleOp asks for a new variable.
bool IsAnonymous(const Node& variable);

// Of a variable or a placeholder. An extent of -1 is unknown.
std::optional<Shape> DeclaredShape(const Node& node);

// The size of a variable's value, or 0 if its shape is not known.
uint64_t DeclaredBytes(const Node& variable);

// Of an output, as far as the attributes say; or else kInvalid. A variable's is that of its value.
DType DeclaredDType(const Node& node, int output);

// Checks a value for a node. A dtype of kInvalid allows any.
absl::Status CheckFits(const Node& node, DType dtype, const std::optional<Shape>& shape,
                       const AnyTensor& value);
// Likewise, against what a variable or a placeholder declares.
absl::Status CheckFitsDeclaration(const Node& node, const AnyTensor& value);

// As in "variable 'w'" and "node 'dense/MatMul' (MatMul)".
std::string Describe(const Node& node);

// UNIMPLEMENTED unless Tenon holds tensors of this dtype.
absl::Status CheckHeld(DType dtype);

}  // namespace tenon::session
