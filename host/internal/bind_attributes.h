// From the attributes that a caller gives to the full, checked set that a kernel sees.
#pragma once

#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "tenon/host/attributes.h"
#include "tenon/host/proto/op_def.pb.h"
#include "tenon/host/tensor.h"

namespace tenon::internal {

using BoundAttributes = absl::flat_hash_map<std::string, proto::AttrValue>;

// A string under this key names the kernel's node, and gives the node a kernel of its own. It is no
// attribute of any op, since those start with a letter.
inline constexpr char kNodeNameAttribute[] = "_node_name";

// The value of kNodeNameAttribute, or else the op's name, as in TensorFlow's eager mode.
std::string GetNodeName(const proto::OpDef& op, const Attributes& attributes);

// Adds the list length and the dtypes that the inputs imply, where they are not given.
absl::Status InferAttributes(const proto::OpDef& op, std::span<const AnyTensor> inputs,
                             Attributes& attributes);

// Checks `given` against the definition, and adds the defaults.
absl::StatusOr<BoundAttributes> BindAttributes(const proto::OpDef& op, const Attributes& given);

// The attribute that holds the dtype of the op's variables, or empty if there is none.
std::string_view VariableDTypeAttribute(const proto::OpDef& op);

}  // namespace tenon::internal
