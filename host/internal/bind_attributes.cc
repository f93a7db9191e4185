#include "tenon/host/internal/bind_attributes.h"

#include <algorithm>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/functional/overload.h"
#include "absl/strings/str_join.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/op_spec.h"
#include "tenon/host/internal/variable_state.h"

namespace tenon::internal {
namespace {

using AttrDef = proto::OpDef::AttrDef;

// Empty if `given` cannot be of `type`.
std::optional<proto::AttrValue> Convert(const AttributeValue& given, std::string_view type) {
  proto::AttrValue value;
  const auto as_list = [&](std::string_view wanted, const auto& items, auto add) {
    auto& list = *value.mutable_list();
    for (const auto& item : items) add(list, item);
    return type == wanted || (items.empty() && type.starts_with("list("));
  };
  const bool fits = std::visit(
      absl::Overload{
          [&](bool b) {
            value.set_b(b);
            return type == "bool";
          },
          [&](double f) {
            value.set_f(static_cast<float>(f));
            return type == "float";
          },
          [&](const std::string& s) {
            value.set_s(s);
            return type == "string";
          },
          [&](DType dtype) {
            value.set_type(static_cast<proto::DataType>(dtype));
            return type == "type";
          },
          [&](int64_t i) {
            type == "float" ? value.set_f(static_cast<float>(i)) : value.set_i(i);
            return type == "int" || type == "float";
          },
          [&](const std::vector<int64_t>& items) {
            if (type != "shape")
              return as_list("list(int)", items, [](auto& list, int64_t i) { list.add_i(i); });
            auto& shape = *value.mutable_shape();
            for (const int64_t extent : items) shape.add_dim()->set_size(extent);
            return true;
          },
          [&](const std::vector<double>& items) {
            return as_list("list(float)", items,
                           [](auto& list, double f) { list.add_f(static_cast<float>(f)); });
          },
          [&](const std::vector<std::string>& items) {
            return as_list("list(string)", items,
                           [](auto& list, const std::string& s) { list.add_s(s); });
          },
          [&](const std::vector<DType>& items) {
            return as_list("list(type)", items, [](auto& list, DType dtype) {
              list.add_type(static_cast<proto::DataType>(dtype));
            });
          },
      },
      given);
  return fits ? std::optional(std::move(value)) : std::nullopt;
}

absl::Status CheckLimits(const AttrDef& attribute, const proto::AttrValue& value) {
  const auto& list = value.list();
  if (attribute.has_minimum()) {
    const int64_t amount = value.has_list()
                               ? list.s_size() + list.i_size() + list.f_size() + list.type_size()
                               : value.i();
    if (amount < attribute.minimum()) {
      return InvalidArgument(value.has_list() ? "the length of " : "", attribute.name(), " is ",
                             amount, ", it must be at least ", attribute.minimum());
    }
  }
  if (!attribute.has_allowed_values()) return absl::OkStatus();
  const auto& allowed = attribute.allowed_values().list();
  const auto name_of = [](std::string* out, int type) {
    absl::StrAppend(out, NameOf(static_cast<DType>(type)));
  };
  for (const int type : value.has_type() ? std::vector<int>{value.type()}
                                         : std::vector(list.type().begin(), list.type().end())) {
    if (absl::c_contains(allowed.type(), type)) continue;
    return InvalidArgument(attribute.name(), " is ", NameOf(static_cast<DType>(type)),
                           ", it must be one of ", absl::StrJoin(allowed.type(), ", ", name_of));
  }
  for (const std::string& text :
       value.has_s() ? std::vector{value.s()} : std::vector(list.s().begin(), list.s().end())) {
    if (absl::c_contains(allowed.s(), text)) continue;
    return InvalidArgument(attribute.name(), " is '", text, "', it must be one of ",
                           absl::StrJoin(allowed.s(), ", "));
  }
  return absl::OkStatus();
}

// How many inputs an argument takes, if the attributes say.
std::optional<int64_t> KnownLength(const proto::OpDef::ArgDef& argument,
                                   const Attributes& attributes) {
  if (argument.number_attr().empty() && argument.type_list_attr().empty()) return 1;
  const auto found = attributes.find(argument.number_attr().empty() ? argument.type_list_attr()
                                                                    : argument.number_attr());
  if (found == attributes.end()) return std::nullopt;
  if (const auto* dtypes = std::get_if<std::vector<DType>>(&found->second)) return dtypes->size();
  const auto* count = std::get_if<int64_t>(&found->second);
  return count != nullptr ? std::clamp<int64_t>(*count, 0, INT32_MAX) : 0;
}

}  // namespace

std::string GetNodeName(const proto::OpDef& op, const Attributes& attributes) {
  const auto entry = attributes.find(kNodeNameAttribute);
  const auto* name = entry != attributes.end() ? std::get_if<std::string>(&entry->second) : nullptr;
  return name != nullptr ? *name : op.name();
}

std::string_view VariableDTypeAttribute(const proto::OpDef& op) {
  if (op.input_arg().empty() || op.input_arg(0).type() != proto::DT_RESOURCE) return "";
  for (const char* name : {"dtype", "T"}) {
    const AttrDef* attribute = FindAttribute(op, name);
    if (attribute != nullptr && attribute->type() == "type") return name;
  }
  return "";
}

absl::Status InferAttributes(const proto::OpDef& op, std::span<const AnyTensor> inputs,
                             Attributes& attributes) {
  // Lists of unknown length share the inputs that the other arguments leave.
  int64_t spare = std::ssize(inputs);
  int64_t lists = 0;
  for (const auto& argument : op.input_arg()) {
    const std::optional<int64_t> length = KnownLength(argument, attributes);
    spare -= length.value_or(0);
    lists += length.has_value() ? 0 : 1;
  }
  if (spare < 0 || (lists == 0 ? spare : spare % lists) != 0) {
    const auto name_of = [](std::string* out, const auto& argument) {
      absl::StrAppend(out, argument.name(), argument.number_attr().empty() ? "" : "...");
    };
    return InvalidArgument("it takes (", absl::StrJoin(op.input_arg(), ", ", name_of), "), not ",
                           inputs.size(), " inputs");
  }

  if (const std::string_view name = VariableDTypeAttribute(op);
      !name.empty() && !inputs.empty() && inputs[0].dtype() == DType::kResource) {
    attributes.emplace(name, VariableState::Of(inputs[0]).value_dtype);
  }
  for (const auto& argument : op.input_arg()) {
    const std::optional<int64_t> known = KnownLength(argument, attributes);
    const std::span tensors = inputs.first(known.has_value() ? *known : spare / lists);
    inputs = inputs.subspan(tensors.size());
    if (!argument.number_attr().empty())
      attributes.try_emplace(argument.number_attr(), std::ssize(tensors));
    if (!argument.type_attr().empty() && !tensors.empty()) {
      const bool is_reference = argument.is_ref() && tensors[0].dtype() == DType::kResource;
      attributes.try_emplace(argument.type_attr(), is_reference
                                                       ? VariableState::Of(tensors[0]).value_dtype
                                                       : tensors[0].dtype());
    }
    if (!argument.type_list_attr().empty()) {
      std::vector<DType> dtypes(tensors.size());
      std::ranges::transform(tensors, dtypes.begin(), &AnyTensor::dtype);
      attributes.try_emplace(argument.type_list_attr(), std::move(dtypes));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<BoundAttributes> BindAttributes(const proto::OpDef& op, const Attributes& given) {
  BoundAttributes bound;
  for (const auto& [name, value] : given) {
    if (name == kNodeNameAttribute && std::holds_alternative<std::string>(value)) continue;
    const AttrDef* attribute = FindAttribute(op, name);
    if (attribute == nullptr) return InvalidArgument("it has no attribute '", name, "'");
    std::optional<proto::AttrValue> converted = Convert(value, attribute->type());
    if (!converted.has_value())
      return InvalidArgument("attribute '", name, "' must be of type ", attribute->type());
    TN_RETURN_IF_ERROR(CheckLimits(*attribute, *converted));
    bound.emplace(name, *std::move(converted));
  }
  for (const AttrDef& attribute : op.attr()) {
    if (bound.contains(attribute.name())) continue;
    if (!attribute.has_default_value())
      return InvalidArgument("attribute '", attribute.name(), "' is missing");
    bound.emplace(attribute.name(), attribute.default_value());
  }
  return bound;
}

}  // namespace tenon::internal
