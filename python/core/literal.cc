#include "tenon/python/core/literal.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_join.h"
#include "tenon/python/core/devices.h"
#include "tenon/python/core/interpreter.h"
#include "tenon/python/core/number.h"
#include "tenon/python/core/value.h"

namespace tenon::python {
namespace {

bool IsNested(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

// Empty unless it is one of Python's own numbers.
std::optional<Number> NumberOf(nb::handle object) {
  PyObject* const pointer = object.ptr();
  if (PyFloat_Check(pointer)) return PyFloat_AS_DOUBLE(pointer);
  if (PyBool_Check(pointer)) return pointer == Py_True;
  if (PyLong_Check(pointer)) {
    if (int64_t value = 0; nb::try_cast(object, value)) return value;
    if (uint64_t value = 0; nb::try_cast(object, value)) return value;
    // Below int64 the nearest double may lie inside it again, where the next one does not.
    const double value = PyLong_AsDouble(pointer);
    if (PyErr_Occurred() == nullptr) return value == -0x1p63 ? -0x1.0000000000001p63 : value;
    PyErr_Clear();
    Refuse("an integer is too large for any dtype");
  }
  if (!PyComplex_Check(pointer)) return std::nullopt;
  return std::complex(PyComplex_RealAsDouble(pointer), PyComplex_ImagAsDouble(pointer));
}

// Follows the first item of each list, which also finds a list that holds itself there.
Shape ShapeOf(nb::handle literal) {
  Shape shape;
  nb::object first = nb::borrow(literal);
  for (; IsNested(first); first = first[0]) {
    if (shape.size() == kMaxRank) Refuse("the lists are nested more than ", kMaxRank, " deep");
    shape.push_back(static_cast<int64_t>(nb::len(first)));
    if (shape.back() == 0) return shape;
  }
  if (NumberOf(first).has_value()) return shape;
  const Value array(first, Value::kNoLiteral);
  shape.insert(shape.end(), array.shape().begin(), array.shape().end());
  return shape;
}

[[noreturn]] void RefuseRagged(std::span<const int64_t> wanted) {
  Refuse("the lists are ragged: expected an item of shape [", absl::StrJoin(wanted, ","), "]");
}

// Calls on_number(item, Number) and on_array(Value) for the innermost items, in order.
template <class OnNumber, class OnArray>
void Walk(nb::handle item, std::span<const int64_t> shape, const OnNumber& on_number,
          const OnArray& on_array) {
  if (IsNested(item)) {
    const nb::tuple items = ItemsOf(item);
    if (shape.empty() || items.size() != static_cast<size_t>(shape.front())) RefuseRagged(shape);
    for (const nb::handle inner : items) Walk(inner, shape.subspan(1), on_number, on_array);
  } else if (const std::optional<Number> number = NumberOf(item)) {
    if (!shape.empty()) RefuseRagged(shape);
    on_number(item, *number);
  } else {
    const Value array(item, Value::kNoLiteral);
    if (!std::ranges::equal(array.shape(), shape)) RefuseRagged(shape);
    on_array(array);
  }
}

// Each holds the numbers of those before it.
constexpr DType kDefaults[] = {DType::kBool, DType::kInt64, DType::kFloat, DType::kComplex64};
constexpr DType kWidest[] = {DType::kBool, DType::kInt64, DType::kDouble, DType::kComplex128};

size_t RankOf(DType dtype) {
  if (kComplexDTypes.contains(dtype)) return 3;
  return kFloatingDTypes.contains(dtype) ? 2 : kIntegralDTypes.contains(dtype) ? 1 : 0;
}

}  // namespace

bool IsLiteral(nb::handle object) {
  PyObject* const pointer = object.ptr();
  return IsNested(object) || PyLong_Check(pointer) || IsNumpyScalar(object) ||
         PyFloat_Check(pointer) || PyComplex_Check(pointer);
}

DType NaturalDType(nb::handle literal) {
  std::optional<size_t> rank;
  std::optional<DType> shared;  // By the NumPy values. kInvalid if they differ.
  const auto on_array = [&](const Value& array) {
    rank = std::max(rank.value_or(0), RankOf(array.dtype()));
    shared = shared.value_or(array.dtype()) == array.dtype() ? array.dtype() : DType::kInvalid;
  };
  const auto on_number = [&](nb::handle item, const Number& number) {
    constexpr size_t kRanks[] = {0, 1, 1, 2, 3};  // By the alternatives of Number.
    if (!PyFloat_CheckExact(item.ptr()) && !PyLong_Check(item.ptr()) && IsNumpyScalar(item))
      return on_array(Value(item, Value::kNoLiteral));
    rank = std::max(rank.value_or(0), PyLong_CheckExact(item.ptr()) ? 1 : kRanks[number.index()]);
  };
  const Shape shape = ShapeOf(literal);
  // Lists that repeat one another may stand for more numbers than there is time to look at.
  if (!shape.empty()) Unwrap(AnyTensor::Allocate(kHost, DType::kBool, shape));
  Walk(literal, shape, on_number, on_array);
  if (!rank.has_value()) return DType::kFloat;
  if (!shared.has_value()) return kDefaults[*rank];
  if (shared == DType::kInvalid) return kWidest[*rank];
  if (RankOf(*shared) == *rank) return *shared;
  const bool fits_default = shared == DType::kFloat || SizeOf(*shared) < sizeof(float);
  return fits_default ? kDefaults[*rank] : kWidest[*rank];
}

AnyTensor FromLiteral(nb::handle literal, DType dtype) {
  const Shape shape = ShapeOf(literal);
  AnyTensor tensor = Unwrap(AnyTensor::Allocate(kHost, dtype, shape));
  auto* next = static_cast<std::byte*>(tensor.storage()->data);
  const size_t item_bytes = SizeOf(dtype);
  const auto on_number = [&](nb::handle, const Number& number) {
    Unwrap(StoreNumber(number, dtype, next));
    next += item_bytes;
  };
  const auto on_array = [&](const Value& value) {
    const Array array = value.View();
    CallHost(LengthOf(kHost, array.bytes()), [&] { return array.CopyTo(next, dtype); });
    next += array.size() * item_bytes;
  };
  Walk(literal, shape, on_number, on_array);
  return tensor;
}

}  // namespace tenon::python
