#include "tenon/python/core/devices.h"
#include "tenon/python/core/dtypes.h"
#include "tenon/python/core/readable.h"

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

AnyTensor MakeTensor(nb::handle object, nb::handle dtype, nb::handle device) {
  const DType wanted = ToDType(dtype);
  const Value value(object, wanted);
  return value.Fetch(ToDevice(device, value.device()), wanted);
}

int64_t FirstExtent(const AnyTensor& tensor) {
  if (tensor.shape().empty()) throw nb::type_error("a tensor with no axes has no len()");
  return tensor.shape().front();
}

nb::str Repr(const AnyTensor& tensor) {
  if (tensor.dtype() != DType::kResource)
    return ToText(absl::StrCat("<tenon.Tensor ", Summarize(tensor), ">"));
  return ToText(absl::StrCat("<tenon.Tensor handle of ",
                             Unwrap(AnyVariable::FromHandle(tensor)).Describe(), " on ",
                             tensor.device()->name(), ">"));
}

// As NumPy does. Without this, `w.read() == 0` would be False whatever the value.
template <int kComparison>
nb::object Compare(const AnyTensor& tensor, nb::handle other) {
  if (tensor.dtype() == DType::kResource || other.is_none()) return nb::borrow(Py_NotImplemented);
  const nb::object array = ToNumpy(tensor);
  return nb::steal(Checked(
      MayRunPython([&] { return PyObject_RichCompare(array.ptr(), other.ptr(), kComparison); })));
}

nb::tuple GetState(const AnyTensor& tensor) {
  const Device* device = tensor.device();
  return nb::make_tuple(ToNumpy(tensor),
                        device == kHost ? nb::none() : nb::object(ToText(device->name())));
}

void SetState(AnyTensor& tensor, const nb::tuple& state) {
  if (state.size() != 2) Refuse("expected the state of a tensor");
  new (&tensor) AnyTensor(MakeTensor(state[0], nb::none(), state[1]));
}

}  // namespace

void BindTensor(nb::module_& module) {
  nb::class_<AnyTensor> tensor(
      module, "Tensor", nb::is_final(),
      "A value that never changes, on a device or in host memory. `tenon.tensor` makes one.");
  tensor_class = reinterpret_cast<PyTypeObject*>(tensor.ptr());
  tensor
      .def_prop_ro(
          "device", [](const AnyTensor& self) { return FromDevice(self.device()); },
          nb::sig("def device(self) -> Device | None"), "None for host memory.")
      .def_prop_ro(
          "dtype", [](const AnyTensor& self) { return FromDType(self.dtype()); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"),
          "A variable's handle has the string 'resource' here.")
      .def_prop_ro(
          "shape", [](const AnyTensor& self) { return ToTuple(self.shape()); },
          nb::sig("def shape(self) -> tuple[int, ...]"), "The extent of each axis.")
      .def_prop_ro(
          "ndim", [](const AnyTensor& self) { return self.shape().size(); }, "The number of axes.")
      .def("__len__", FirstExtent, "The extent of the first axis.")
      .def_prop_ro("size", &AnyTensor::size, "The number of elements.")
      .def_prop_ro("nbytes", &AnyTensor::bytes, "The bytes that the elements take.")
      .def(
          "to",
          [](const AnyTensor& self, nb::handle device) {
            return Value(self).Fetch(ToDevice(device));
          },
          "device"_a.none(), nb::sig("def to(self, device: Device | str | None) -> Tensor"),
          "The same value on `device`, or in host memory for None.")
      .def("__eq__", Compare<Py_EQ>, "other"_a.none(),
           nb::sig("def __eq__(self, other: object, /) -> typing.Any"),
           "Compares each element, and returns a NumPy array.")
      .def("__ne__", Compare<Py_NE>, "other"_a.none(),
           nb::sig("def __ne__(self, other: object, /) -> typing.Any"))
      .def("__getstate__", GetState, nb::sig("def __getstate__(self) -> object"))
      .def("__setstate__", SetState, nb::sig("def __setstate__(self, state: object, /) -> None"))
      .def("__repr__", Repr);
  BindReadable(tensor);

  module.def("tensor", MakeTensor, "value"_a.none(), nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(),
             nb::sig("def tensor(value: tenon._typing.Value, *, "
                     "dtype: tenon._typing.DType | None = None, "
                     "device: Device | str | None = None) -> Tensor"),
             "Copies an array, a list, a number or anything that offers DLPack.\n\n"
             "Every number must fit in `dtype`. Without `device` the tensor is in host memory,\n"
             "unless `value` is on a device already.");
}

}  // namespace tenon::python
