#include "tenon/python/core/array.h"

#include <cstring>
#include <optional>
#include <span>

#include "tenon/python/core/devices.h"
#include "tenon/python/core/dlpack.h"
#include "tenon/python/core/dtypes.h"

namespace tenon::python {
namespace {

// What the capsule `__array_struct__` points to. Unlike a buffer, it can describe bfloat16.
struct ArrayInterface {
  static constexpr int kRowMajor = 0x1;
  static constexpr int kNotSwapped = 0x200;

  int two;
  int rank;
  Kind kind;
  int item_bytes;
  int flags;
  const Py_intptr_t* shape;
  const Py_intptr_t* strides;
  std::byte* data;
};

// Null unless the object is NumPy's.
nb::object InterfaceCapsuleOf(nb::handle object) {
  static const nb::handle kName = Interned("__array_struct__");
  return FindAttribute(object, kName);
}

const ArrayInterface& InterfaceIn(nb::handle capsule) {
  const void* interface = PyCapsule_GetPointer(capsule.ptr(), nullptr);
  if (interface == nullptr) throw nb::python_error();
  return *static_cast<const ArrayInterface*>(interface);
}

bool DerivesFrom(nb::handle object, const char* class_name) {
  for (PyTypeObject* type = Py_TYPE(object.ptr()); type != nullptr; type = type->tp_base) {
    if (std::strcmp(type->tp_name, class_name) == 0) return true;
  }
  return false;
}

// NumPy clears all the flags if a dtype has fields, as a number's may, so the dtype has the last
// word.
bool IsByteSwapped(nb::handle object, const ArrayInterface& interface) {
  return (interface.flags & ArrayInterface::kNotSwapped) == 0 &&
         nb::object(object.attr("dtype").attr("byteorder")).equal(nb::str(">"));
}

Array ViewNumpy(nb::handle object, nb::object capsule) {
  if (DerivesFrom(object, "MaskedArray"))
    Refuse("a masked array would lose its mask; fill it first");
  const ArrayInterface& interface = InterfaceIn(capsule);
  Array array = {{.data = interface.data,
                  .dtype = DTypeOf(interface.kind, interface.item_bytes),
                  .shape = Shape(interface.shape, interface.shape + interface.rank),
                  .is_byte_swapped = IsByteSwapped(object, interface)},
                 std::move(capsule)};
  // Other dtypes share bfloat16's kind, so the name decides. It also words the error.
  if (array.dtype == DType::kInvalid || array.dtype == DType::kBFloat16)
    array.dtype = ToDType(object.attr("dtype"));
  if ((interface.flags & ArrayInterface::kRowMajor) == 0 && interface.strides != nullptr)
    array.strides.assign(interface.strides, interface.strides + interface.rank);
  return array;
}

// A scalar's buffer is the number inside it, where its interface would be a new array's.
Array ViewNumpyScalar(nb::handle object) {
  const DType dtype = ToDType(object.type());
  Py_buffer buffer;
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const auto* data = static_cast<const std::byte*>(buffer.buf);
  PyBuffer_Release(&buffer);
  return {{data, dtype}, nb::borrow(object)};
}

}  // namespace

Array ViewArray(nb::handle object) {
  if (IsNumpyScalar(object)) return ViewNumpyScalar(object);
  if (nb::object capsule = InterfaceCapsuleOf(object)) return ViewNumpy(object, std::move(capsule));
  if (std::optional<Array> array = ImportDlpack(object)) return *std::move(array);

  const bool is_text = nb::isinstance<nb::str>(object) || nb::isinstance<nb::bytes>(object);
  if (!is_text && !object.is_none()) {
    const nb::object array = CallPython(Import("numpy").attr("asarray"), nb::make_tuple(object));
    nb::object capsule = InterfaceCapsuleOf(array);
    if (InterfaceIn(capsule).kind != Kind{'O'}) return ViewNumpy(array, std::move(capsule));
  }
  Refuse("expected a tensor, an array, a list or a number, got ", TypeNameOf(object));
}

bool IsNumpyScalar(nb::handle object) { return DerivesFrom(object, "numpy.generic"); }

nb::tuple ToTuple(const Shape& shape) {
  auto extents = nb::steal<nb::tuple>(Checked(PyTuple_New(std::ssize(shape))));
  for (Py_ssize_t axis = 0; axis < std::ssize(shape); ++axis)
    PyTuple_SET_ITEM(extents.ptr(), axis, nb::int_(shape[axis]).release().ptr());
  return extents;
}

nb::object ToNumpy(const AnyTensor& tensor) {
  if (tensor.dtype() == DType::kResource)
    Refuse("a variable's handle holds no numbers; read the variable");
  static nb::handle empty;
  if (!empty.is_valid()) empty = nb::object(Import("numpy").attr("empty")).release();

  nb::object array =
      CallPython(empty, nb::make_tuple(ToTuple(tensor.shape()), FromDType(tensor.dtype())));
  const std::span dest(InterfaceIn(InterfaceCapsuleOf(array)).data, tensor.bytes());
  CallHost(LengthOf(tensor.device(), tensor.bytes()), [&] { return tensor.CopyTo(dest); });
  return array;
}

}  // namespace tenon::python
