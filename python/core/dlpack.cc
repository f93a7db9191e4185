#include "tenon/python/core/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "tenon/python/core/devices.h"
#include "tenon/python/core/dtypes.h"

namespace tenon::python {
namespace {

struct TypeCode {
  Kind kind;
  uint8_t code;
};

constexpr TypeCode kTypeCodes[] = {{Kind::kBool, kDLBool},       {Kind::kSigned, kDLInt},
                                   {Kind::kUnsigned, kDLUInt},   {Kind::kFloat, kDLFloat},
                                   {Kind::kComplex, kDLComplex}, {Kind::kBFloat, kDLBfloat}};

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kCapsuleName = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";

// Null if the capsule has another name, as it has once its tensor is taken.
template <class Managed>
Managed* ManagedIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
}

const DLTensor& TensorIn(nb::handle capsule) {
  if (const auto* legacy = ManagedIn<DLManagedTensor>(capsule.ptr())) return legacy->dl_tensor;
  const auto* managed = ManagedIn<DLManagedTensorVersioned>(capsule.ptr());
  if (managed == nullptr) Refuse("expected a DLPack capsule that has not been used");
  if (managed->version.major != DLPACK_MAJOR_VERSION)
    Refuse("the capsule is of DLPack ", managed->version.major, ", not ", DLPACK_MAJOR_VERSION);
  return managed->dl_tensor;
}

DType DTypeOf(DLDataType type) {
  const auto* found = std::ranges::find(kTypeCodes, type.code, &TypeCode::code);
  const DType dtype = found != std::end(kTypeCodes) && type.lanes == 1 && type.bits % 8 == 0
                          ? python::DTypeOf(found->kind, type.bits / 8)
                          : DType::kInvalid;
  if (dtype != DType::kInvalid) return dtype;
  Refuse("Tenon has no dtype for DLPack's type code ", type.code, " with ", type.bits, " bits");
}

// Leaves the tensor in the capsule, which then frees it.
Array View(nb::object capsule) {
  const DLTensor& tensor = TensorIn(capsule);
  if (tensor.device.device_type != kDLCPU && tensor.device.device_type != kDLCUDAHost)
    Refuse("the array is in another library's device memory; copy it to the CPU first");
  Array array = {{.data = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset,
                  .dtype = DTypeOf(tensor.dtype),
                  .shape = Shape(tensor.shape, tensor.shape + tensor.ndim)},
                 std::move(capsule)};
  Unwrap(CountElements(array.dtype, array.shape));
  if (tensor.strides == nullptr) return array;

  bool is_row_major = true;
  int64_t dense_stride = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; dense_stride *= tensor.shape[axis--])
    is_row_major &= tensor.shape[axis] == 1 || tensor.strides[axis] == dense_stride;
  for (int axis = 0; !is_row_major && axis < tensor.ndim; ++axis)
    array.strides.push_back(tensor.strides[axis] * static_cast<int64_t>(SizeOf(array.dtype)));
  return array;
}

// PyTorch keeps flags beside a tensor's memory. It exports no tensor that needs a gradient or is
// conjugated, and leaves a negation out of the capsule without a word.
nb::object WithoutFlags(nb::handle object) {
  static const nb::handle kMethods[] = {Interned("detach"), Interned("resolve_conj"),
                                        Interned("resolve_neg")};
  nb::object plain = nb::borrow(object);
  if (!FindAttribute(object, kMethods[2]).is_valid()) return plain;
  for (const nb::handle method : kMethods) plain = CallPython(plain.attr(method), nb::tuple());
  return plain;
}

// Only a versioned capsule can hold a read-only array, but older libraries lack the keyword.
nb::object AskForCapsule(nb::handle exporter) try {
  nb::dict keywords;
  keywords["max_version"] = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
  return CallPython(exporter, nb::tuple(), keywords);
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_TypeError)) throw;
  return CallPython(exporter, nb::tuple());
}

// The consumer may free this on any thread, without the GIL.
template <class Managed>
struct Export {
  Managed managed = {};  // NOLINT(bugprone-invalid-enum-default-initialization)
  AnyTensor copy;
  Shape shape;
  Shape strides;
};

template <class Managed>
nb::capsule Wrap(AnyTensor copy) {
  auto exported = std::make_unique<Export<Managed>>();
  const int rank = static_cast<int>(copy.shape().size());
  exported->shape = copy.shape();
  exported->strides.assign(rank, 1);
  for (int axis = rank - 1; axis > 0; --axis)
    exported->strides[axis - 1] = exported->strides[axis] * exported->shape[axis];

  Managed& managed = exported->managed;
  managed.dl_tensor = {
      .data = copy.storage()->data,
      .device = {kDLCPU, 0},
      .ndim = rank,
      .dtype = {std::ranges::find(kTypeCodes, KindOf(copy.dtype()), &TypeCode::kind)->code,
                static_cast<uint8_t>(8 * SizeOf(copy.dtype())), 1},
      .shape = exported->shape.data(),
      .strides = exported->strides.data()};
  if constexpr (kIsVersioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, 0};
    managed.flags = DLPACK_FLAG_BITMASK_IS_COPIED;
  }
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->manager_ctx); };
  exported->copy = std::move(copy);

  const auto free_unless_taken = [](PyObject* capsule) {
    if (auto* unused = ManagedIn<Managed>(capsule)) unused->deleter(unused);
  };
  const nb::handle capsule =
      Checked(PyCapsule_New(&managed, kCapsuleName<Managed>, free_unless_taken));
  managed.manager_ctx = exported.release();
  return nb::steal<nb::capsule>(capsule);
}

}  // namespace

std::optional<Array> ImportDlpack(nb::handle object) {
  static const nb::handle kExport = Interned("__dlpack__");
  static const nb::handle kToNumpy = Interned("__array__");
  if (PyCapsule_CheckExact(object.ptr())) return View(nb::borrow(object));
  const nb::object exporter = FindAttribute(WithoutFlags(object), kExport);
  if (!exporter.is_valid()) return std::nullopt;
  try {
    return View(AskForCapsule(exporter));
  } catch (const nb::python_error& error) {
    // TensorFlow exports only from the devices that it knows.
    if (!error.matches(PyExc_Exception) || !FindAttribute(object, kToNumpy).is_valid()) throw;
    return std::nullopt;
  }
}

nb::capsule ExportDlpack(const AnyTensor& tensor, DlpackForm form) {
  AnyTensor copy =
      CallHost(LengthOf(tensor.device(), tensor.bytes()), [&]() -> absl::StatusOr<AnyTensor> {
        TN_ASSIGN_OR_RETURN(AnyTensor fresh,
                            AnyTensor::Allocate(kHost, tensor.dtype(), tensor.shape()));
        TN_RETURN_IF_ERROR(
            tensor.CopyTo({static_cast<std::byte*>(fresh.storage()->data), fresh.bytes()}));
        return fresh;
      });
  return form == DlpackForm::kVersioned ? Wrap<DLManagedTensorVersioned>(std::move(copy))
                                        : Wrap<DLManagedTensor>(std::move(copy));
}

nb::tuple DlpackHostDevice() { return nb::make_tuple(int{kDLCPU}, 0); }

}  // namespace tenon::python
