#include "tenon/python/core/raw_op.h"

#include <algorithm>

#include "tenon/python/core/assigned_value.h"
#include "tenon/python/core/attributes.h"
#include "tenon/python/core/devices.h"
#include "tenon/python/core/literal.h"

namespace tenon::python {
namespace {

constexpr size_t kMostRecent = 8;

[[noreturn]] void RefuseCall(const OpDefinition& op, std::string_view fault,
                             std::string_view keyword) {
  throw nb::type_error(absl::StrCat(op.name, "() ", fault, " '", keyword, "'").c_str());
}

}  // namespace

// One call: from its keywords to attributes and inputs, and from its outputs back to Python.
class RawOp::Invocation {
 public:
  Invocation(RawOp& op, const nb::tuple& names, PyObject* const* values)
      : op_(op),
        definition_(op.definition_),
        given_(op.keywords_.size(), nb::handle(Py_None)),
        dtypes_(definition_.attributes.size(), DType::kInvalid) {
    for (size_t i = 0; i < names.size(); ++i) given_[op.FindKeyword(names[i])] = values[i];
  }

  nb::object Run() {
    ListInputs();
    ConvertAttributes();
    ConvertInputs();
    const Op op = FindKernel();

    size_t bytes = 0;
    for (const Input& input : inputs_) bytes += input.value.bytes();
    return Package(CallHost(LengthOf(signature_.device, bytes), [&]() -> absl::StatusOr<Outputs> {
      absl::InlinedVector<AnyTensor, 12> tensors(inputs_.size());
      for (size_t i = 0; i < tensors.size(); ++i) {
        // Only an assign can use the fallback. Any other op reports the lack of memory itself.
        TN_ASSIGN_OR_RETURN(tensors[i], ToAssignedTensor(inputs_[i].value, DeviceOfInput(op, i)));
      }
      return op.Run(tensors);
    }));
  }

 private:
  // A list argument has one for each item.
  struct Input {
    size_t argument;
    size_t item;
    nb::handle object;
    Value value = Value(AnyTensor());  // Of dtype kInvalid until it is converted.
  };

  nb::handle given_attribute(size_t index) const {
    return given_[definition_.inputs.size() + index];
  }

  void ListInputs() {
    for (size_t i = 0; i < definition_.inputs.size(); ++i) {
      const OpDefinition::Argument& argument = definition_.inputs[i];
      if (given_[i].is_none()) RefuseCall(definition_, "needs the input", argument.name);
      if (!argument.is_list()) {
        inputs_.push_back({i, 0, given_[i]});
        continue;
      }
      const nb::tuple& items = lists_.emplace_back(
          Within([&] { return Describe(argument.name); }, [&] { return ItemsOf(given_[i]); }));
      for (size_t item = 0; item < items.size(); ++item) inputs_.push_back({i, item, items[item]});
      if (argument.length_attribute.empty()) continue;
      const AttributeValue length = static_cast<int64_t>(items.size());
      if (signature_.attributes.emplace(argument.length_attribute, length).first->second != length)
        Refuse(Describe(argument.name), ": its length differs from that of the lists before it");
    }
  }

  void ConvertAttributes() {
    for (size_t i = 0; i < definition_.attributes.size(); ++i) {
      const OpDefinition::Attribute& attribute = definition_.attributes[i];
      if (given_attribute(i).is_none()) {
        if (attribute.is_required && !op_.Infers(attribute))
          RefuseCall(definition_, "needs the attribute", attribute.name);
        continue;
      }
      const AttributeValue value =
          Within([&] { return Describe(attribute.name); },
                 [&] { return ToAttribute(given_attribute(i), attribute.type); });
      if (const auto* dtype = std::get_if<DType>(&value)) dtypes_[i] = *dtype;
      if (signature_.attributes.emplace(attribute.name, value).first->second != value)
        Refuse(Describe(attribute.name), ": it differs from the length of its lists");
    }
  }

  // Literals come last, to take the dtypes that the other inputs have fixed.
  void ConvertInputs() {
    for (Input& input : inputs_) {
      if (AsTensor(input.object) != nullptr || !IsLiteral(input.object)) Convert(input);
    }
    for (Input& input : inputs_) {
      if (input.value.dtype() == DType::kInvalid) Convert(input);
    }
  }

  void Convert(Input& input) {
    const OpDefinition::Argument& argument = definition_.inputs[input.argument];
    const AnyVariable* variable = AsVariable(input.object);
    if (const AnyTensor* tensor = AsTensor(input.object)) {
      input.value = Value(*tensor);
    } else if (variable != nullptr &&
               (argument.dtype == DType::kResource || argument.is_reference)) {
      input.value = Value(variable->handle());
    } else {
      Within([&] { return Describe(argument.name); },
             [&] { input.value = Value(input.object, LiteralDType(input)); });
    }

    const auto bind = [&](int attribute, DType dtype) {
      if (attribute >= 0 && dtypes_[attribute] == DType::kInvalid) dtypes_[attribute] = dtype;
    };
    const DType dtype = input.value.dtype();
    const DType value_dtype = dtype == DType::kResource ? VariableIn(input).dtype() : dtype;
    bind(op_.dtype_attributes_[input.argument], argument.is_reference ? value_dtype : dtype);
    if (&input == inputs_.data() && dtype == DType::kResource) {
      signature_.variable_dtype = value_dtype;
      bind(op_.variable_dtype_attribute_, value_dtype);
    }
  }

  DType LiteralDType(const Input& input) const {
    if (!IsLiteral(input.object)) return DType::kInvalid;
    const OpDefinition::Argument& argument = definition_.inputs[input.argument];

    if (const auto listed = signature_.attributes.find(argument.dtypes_attribute);
        listed != signature_.attributes.end()) {
      const auto& dtypes = std::get<std::vector<DType>>(listed->second);
      return input.item < dtypes.size() ? dtypes[input.item] : DType::kInvalid;
    }
    const int index = op_.dtype_attributes_[input.argument];
    if (index < 0) return argument.dtype;
    if (dtypes_[index] != DType::kInvalid) return dtypes_[index];

    const OpDefinition::Attribute& attribute = definition_.attributes[index];
    DType dtype = NaturalDType(input.object);
    if (dtype == DType::kBool) return dtype;  // A mask must not pass for the indices 0 and 1.
    // A hyperparameter keeps its precision on the way to a variable.
    if (dtype == DType::kFloat && signature_.variable_dtype != DType::kInvalid)
      dtype = DType::kDouble;
    const std::vector<DType>& allowed = attribute.allowed_dtypes;
    return allowed.empty() || std::ranges::count(allowed, dtype) > 0 ? dtype : allowed.back();
  }

  Op FindKernel() {
    signature_.device = ToDevice(given_[given_.size() - 2]);
    for (const Input& input : inputs_) {
      signature_.dtypes.push_back(input.value.dtype());
      if (signature_.device == kHost) signature_.device = input.value.device();
    }
    if (signature_.device == kHost) signature_.device = &DefaultDevice();
    for (const auto& [signature, op] : op_.recent_) {
      if (signature == signature_) return op;
    }

    Op op = CallHost(LengthOf(signature_.device, 0), [&]() -> absl::StatusOr<Op> {
      std::vector<AnyTensor> samples;  // An empty tensor stands for an array.
      for (const Input& input : inputs_) {
        AnyTensor& sample = samples.emplace_back(input.value.tensor());
        if (sample.has_value()) continue;
        TN_ASSIGN_OR_RETURN(sample, AnyTensor::Allocate(kHost, input.value.dtype(), {0}));
      }
      return Op::ForInputs(definition_.name, samples, signature_.attributes, signature_.device);
    });
    if (op_.recent_.size() == kMostRecent) op_.recent_.pop_back();
    op_.recent_.emplace(op_.recent_.begin(), signature_, op);
    return op;
  }

  nb::object Package(Outputs outputs) const {
    if (definition_.outputs.empty()) return nb::none();
    if (definition_.outputs.size() == 1 && !definition_.outputs[0].is_list())
      return nb::cast(std::move(outputs[0]));
    nb::list results;
    auto next = outputs.begin();
    for (const OpDefinition::Argument& output : definition_.outputs) {
      nb::list items;
      for (size_t count = LengthOfOutput(output); count > 0; --count) items.append(*next++);
      results.append(output.is_list() ? nb::object(items) : nb::object(items[0]));
    }
    return results.size() == 1 ? nb::object(results[0]) : nb::object(nb::tuple(results));
  }

  size_t LengthOfOutput(const OpDefinition::Argument& output) const {
    if (!output.is_list()) return 1;
    const std::string& name =
        output.length_attribute.empty() ? output.dtypes_attribute : output.length_attribute;
    for (size_t i = 0; i < definition_.inputs.size(); ++i) {
      if (definition_.inputs[i].dtypes_attribute == name)
        return std::ranges::count(inputs_, i, &Input::argument);
    }
    const auto given = signature_.attributes.find(name);
    const AttributeValue value =
        given != signature_.attributes.end()
            ? given->second
            : definition_.attributes[op_.FindAttribute(name)].default_value.value_or(int64_t{0});
    const auto* dtypes = std::get_if<std::vector<DType>>(&value);
    return dtypes != nullptr ? dtypes->size() : std::get<int64_t>(value);
  }

  static AnyVariable VariableIn(const Input& input) {
    return Unwrap(AnyVariable::FromHandle(input.value.tensor()));
  }

  // As in "AssignVariableOp on EIGEN:0: variable 'w': 'value'", with as much as is known.
  std::string Describe(std::string_view keyword) const {
    if (signature_.variable_dtype == DType::kInvalid)
      return absl::StrCat(definition_.name, ": '", keyword, "'");
    return absl::StrCat(definition_.name, " on ", VariableIn(inputs_[0]).device().name(), ": ",
                        VariableIn(inputs_[0]).Describe(), ": '", keyword, "'");
  }

  RawOp& op_;
  const OpDefinition& definition_;
  absl::InlinedVector<nb::handle, 20> given_;  // By keyword. None where it is left out.
  absl::InlinedVector<DType, 8> dtypes_;       // By attribute, once known.
  std::vector<nb::tuple> lists_;               // Keeps the items of list arguments alive.
  absl::InlinedVector<Input, 12> inputs_;
  Signature signature_;
};

RawOp::RawOp(OpDefinition definition)
    : definition_(std::move(definition)),
      variable_dtype_attribute_(FindAttribute(definition_.variable_dtype_attribute)) {
  for (const OpDefinition::Argument& input : definition_.inputs) {
    keywords_.push_back(Interned(input.name.c_str()));
    dtype_attributes_.push_back(FindAttribute(input.dtype_attribute));
  }
  for (const auto& attribute : definition_.attributes)
    keywords_.push_back(Interned(attribute.name.c_str()));
  keywords_.insert(keywords_.end(), {Interned("device"), Interned("name")});
}

bool RawOp::Infers(const OpDefinition::Attribute& attribute) const {
  return attribute.name == definition_.variable_dtype_attribute ||
         std::ranges::any_of(definition_.inputs, [&](const OpDefinition::Argument& input) {
           return input.dtype_attribute == attribute.name ||
                  input.dtypes_attribute == attribute.name ||
                  input.length_attribute == attribute.name;
         });
}

nb::object RawOp::Call(const nb::tuple& names, PyObject* const* values) {
  return Invocation(*this, names, values).Run();
}

int RawOp::FindAttribute(std::string_view name) const {
  const auto& attributes = definition_.attributes;
  const auto found = std::ranges::find(attributes, name, &OpDefinition::Attribute::name);
  return found == attributes.end() ? -1 : static_cast<int>(found - attributes.begin());
}

size_t RawOp::FindKeyword(nb::handle name) const {
  // A keyword in source code is interned, so its address is enough.
  auto found = std::ranges::find_if(keywords_, [&](nb::handle known) { return known.is(name); });
  if (found == keywords_.end())
    found = std::ranges::find_if(keywords_, [&](nb::handle known) { return known.equal(name); });
  if (found == keywords_.end())
    RefuseCall(definition_, "has no input or attribute", nb::str(name).c_str());
  return found - keywords_.begin();
}

}  // namespace tenon::python
