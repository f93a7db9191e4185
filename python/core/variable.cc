#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>
#include <vector>

#include "tenon/python/core/assigned_value.h"
#include "tenon/python/core/devices.h"
#include "tenon/python/core/dtypes.h"
#include "tenon/python/core/readable.h"

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

// Calls one of a variable's methods that takes no value.
template <auto kMethod>
auto Call(const AnyVariable& variable) {
  return CallHost(LengthOf(&variable.device(), 0), [&] { return (variable.*kMethod)(); });
}

AnyTensor ConvertOperand(const Value& value, Device* device) { return value.Place(device); }

AnyTensor ConvertAssignedValue(const Value& value, Device* device) {
  return CallHost(LengthOf(device, value.bytes()), [&] { return ToAssignedTensor(value, device); });
}

// Calls write(tensor) with the tensor that `kConvert` makes of the object. `op` is for messages.
template <auto kConvert = ConvertOperand, class Write>
void WriteWith(const char* op, const AnyVariable& variable, nb::handle object, Write write) {
  Device* const device = &variable.device();
  if (const AnyTensor* tensor = AsTensor(object)) [[likely]]
    return CallHost(LengthOf(device, tensor->bytes()), [&] { return write(*tensor); });

  const auto describe = [&] {
    return absl::StrCat(op, " on ", device->name(), ": ", variable.Describe());
  };
  const AnyTensor tensor =
      Within(describe, [&] { return kConvert(Value(object, variable.dtype()), device); });
  CallHost(LengthOf(device, tensor.bytes()), [&] { return write(tensor); });
}

void Assign(const AnyVariable& variable, nb::handle value, bool validate_shape) {
  const ShapeCheck check = validate_shape ? ShapeCheck::kMustMatch : ShapeCheck::kNone;
  WriteWith<ConvertAssignedValue>(
      "AssignVariableOp", variable, value,
      [&](const AnyTensor& tensor) { return variable.Assign(tensor, check); });
}

void AssignAdd(const AnyVariable& variable, nb::handle value) {
  WriteWith("AssignAddVariableOp", variable, value,
            [&](const AnyTensor& tensor) { return variable.AssignAdd(tensor); });
}

void AssignSub(const AnyVariable& variable, nb::handle value) {
  WriteWith("AssignSubVariableOp", variable, value,
            [&](const AnyTensor& tensor) { return variable.AssignSub(tensor); });
}

void Construct(AnyVariable* self, nb::handle object, nb::handle dtype, nb::handle device,
               const std::string& name) {
  const DType wanted = ToDType(dtype);
  const Value value(object, wanted);
  Device* target = ToDevice(device, value.device());
  if (target == kHost) target = &DefaultDevice();
  const AnyTensor initial = value.Fetch(target, wanted);
  new (self) AnyVariable(
      CallHost(LengthOf(target, 0), [&] { return AnyVariable::Create(*target, initial, name); }));
}

AnyVariable Uninitialized(nb::handle dtype, nb::handle device, const std::string& name) {
  return Unwrap(AnyVariable::Uninitialized(ToDeviceOrDefault(device), ToDType(dtype), name));
}

std::string SummarizeValue(const AnyVariable& variable) try {
  if (Call<&AnyVariable::IsInitialized>(variable))
    return Summarize(Call<&AnyVariable::Read>(variable));
  return absl::StrCat(NameOf(variable.dtype()), " on ", variable.device().name(),
                      ": uninitialized");
} catch (const Failure& failure) {
  return std::string(failure.status.message());
}

std::vector<AnyTensor> TakeSnapshot(nb::handle objects) {
  const std::vector<AnyVariable> variables = ToVariables(objects);
  Length length = Length::kShort;
  for (const AnyVariable& variable : variables)
    length = std::max(length, LengthOf(&variable.device(), 0));
  return CallHost(length, [&] { return Snapshot(variables); });
}

void BindProperties(nb::class_<AnyVariable>& variable) {
  variable
      .def_prop_ro(
          "name", [](const AnyVariable& self) { return ToText(self.name()); },
          "What messages call it.")
      .def_prop_ro(
          "device", [](const AnyVariable& self) { return FromDevice(&self.device()); },
          nb::sig("def device(self) -> Device"), "Where it lives.")
      .def_prop_ro(
          "dtype", [](const AnyVariable& self) { return FromDType(self.dtype()); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"), "Fixed for life.")
      .def_prop_ro(
          "shape",
          [](const AnyVariable& self) { return ToTuple(Call<&AnyVariable::GetShape>(self)); },
          nb::sig("def shape(self) -> tuple[int, ...]"), "That of its present value.")
      .def_prop_ro(
          "handle", [](const AnyVariable& self) { return self.handle(); },
          "The input that stands for it in `tenon.raw_ops`.");
}

void BindOps(nb::class_<AnyVariable>& variable) {
  variable.def("read", Call<&AnyVariable::Read>, "A snapshot, which no later op changes.")
      .def("assign", Assign, "value"_a.none(), nb::kw_only(), "validate_shape"_a = false,
           nb::sig("def assign(self, value: tenon._typing.Value, *, "
                   "validate_shape: bool = False) -> None"),
           "Gives it a value of its dtype, and of any shape unless `validate_shape` is set.")
      .def("assign_add", AssignAdd,
           nb::sig("def assign_add(self, value: tenon._typing.Value, /) -> None"),
           "Adds a value of its dtype and shape.")
      .def("assign_sub", AssignSub,
           nb::sig("def assign_sub(self, value: tenon._typing.Value, /) -> None"),
           "Subtracts a value of its dtype and shape.")
      .def("is_initialized", Call<&AnyVariable::IsInitialized>, "Whether it has a value.")
      .def("destroy", Call<&AnyVariable::Destroy>, "Drops its value. `assign` gives it a new one.");
}

}  // namespace

void BindVariable(nb::module_& module) {
  nb::class_<AnyVariable> variable(module, "Variable", nb::is_final(),
                                   "State that lives on a device. Every op on it is atomic, and "
                                   "changes nothing if it fails.");
  variable_class = reinterpret_cast<PyTypeObject*>(variable.ptr());
  variable
      .def("__init__", Construct, "value"_a.none(), nb::kw_only(), "dtype"_a = nb::none(),
           "device"_a = nb::none(), "name"_a = "",
           nb::sig("def __init__(self, value: tenon._typing.Value, *, "
                   "dtype: tenon._typing.DType | None = None, "
                   "device: Device | str | None = None, name: str = '') -> None"),
           "Takes what `tenon.tensor` takes. The device is by default that of `value`, or\n"
           "else EIGEN:0.")
      .def_static("uninitialized", Uninitialized, "dtype"_a, nb::kw_only(), "device"_a = nb::none(),
                  "name"_a = "",
                  nb::sig("def uninitialized(dtype: tenon._typing.DType, *, "
                          "device: Device | str | None = None, name: str = '') -> Variable"),
                  "A variable with no value yet.")
      .def_static("from_handle", ToVariable,
                  nb::sig("def from_handle(handle: Tensor, /) -> Variable"),
                  "The variable that a handle stands for, such as VarHandleOp returns.")
      .def(
          "__eq__",
          [](const AnyVariable& self, const AnyVariable& other) {
            return self.handle().storage() == other.handle().storage();
          },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"),
          "Whether both are the same variable.")
      .def("__hash__",
           [](const AnyVariable& self) {
             return reinterpret_cast<intptr_t>(self.handle().storage()) / 16;
           })
      .def("__repr__", [](const AnyVariable& self) {
        return ToText(
            absl::StrCat("<tenon.Variable '", self.name(), "' ", SummarizeValue(self), ">"));
      });
  BindProperties(variable);
  BindOps(variable);
  BindReadable(variable);

  module.def("snapshot", TakeSnapshot, "variables"_a,
             nb::sig("def snapshot(variables: collections.abc.Iterable[Variable]) -> list[Tensor]"),
             "Reads variables, on any devices, at one moment: no op is seen half done.");
}

}  // namespace tenon::python
