#include "tenon/reference/array.h"

#include <array>
#include <charconv>
#include <concepts>
#include <stdexcept>
#include <utility>

#include "tenon/reference/element.h"

namespace tenon::reference {
namespace {

template <typename T>
std::string ElementText(T value) {
  if constexpr (IsComplex<T>) {
    return "(" + ElementText(value.real) + ", " + ElementText(value.imag) + ")";
  } else if constexpr (IsNarrow<T>) {
    return ElementText(static_cast<float>(value.Value()));
  } else if constexpr (std::same_as<T, Bool>) {
    if (value == Bool::kFalse) return "false";
    if (value == Bool::kTrue) return "true";
    return "byte " + ElementText(static_cast<int>(value));
  } else {
    std::array<char, 32> text;
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
  }
}

void CheckValueCount(const Array& array, size_t count) {
  if (std::cmp_not_equal(count, array.size())) {
    throw std::invalid_argument(std::to_string(count) + " values for " + array.Describe());
  }
}

}  // namespace

int64_t ElementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dimension : shape) {
    if (dimension < 0) throw std::invalid_argument("negative dimension in " + ListText(shape));
    count *= dimension;
  }
  return count;
}

Array::Array(Type type, Shape shape)
    : type_(type),
      shape_(std::move(shape)),
      size_(ElementCount(shape_)),
      bytes_(size_ * SizeOf(type)) {}

Array Array::Of(Type type, Shape shape, std::span<const double> values) {
  Array array(type, std::move(shape));
  Type value_type = type;
  if (std::ssize(values) == 2 * array.size()) {
    if (type == Type::kComplex64) value_type = Type::kFloat;
    if (type == Type::kComplex128) value_type = Type::kDouble;
  }
  if (value_type == type) CheckValueCount(array, values.size());

  Dispatch(value_type, [&]<typename T>() {
    for (size_t i = 0; i < values.size(); ++i) Store(array.bytes(), i, FromDouble<T>(values[i]));
  });
  return array;
}

Array Array::Of(Type type, Shape shape, std::initializer_list<double> values) {
  return Of(type, std::move(shape), std::span(values.begin(), values.size()));
}

Array Array::Scalar(Type type, double value) { return Of(type, {}, {value}); }

Array Array::OfIntegers(Type type, Shape shape, std::span<const int64_t> values) {
  Array array(type, std::move(shape));
  CheckValueCount(array, values.size());
  Dispatch(type, [&]<typename T>() {
    if constexpr (std::integral<T>) {
      for (size_t i = 0; i < values.size(); ++i) Store(array.bytes(), i, static_cast<T>(values[i]));
    } else {
      throw std::invalid_argument(array.Describe() + " does not hold integers");
    }
  });
  return array;
}

double Array::Get(int64_t index) const {
  CheckIndex(index);
  return Dispatch(type_, [&]<typename T>() { return ToDouble(Load<T>(bytes_, index)); });
}

void Array::Set(int64_t index, double value) {
  CheckIndex(index);
  Dispatch(type_, [&]<typename T>() { Store(bytes_, index, FromDouble<T>(value)); });
}

std::string Array::Text(int64_t index) const {
  CheckIndex(index);
  return Dispatch(type_, [&]<typename T>() { return ElementText(Load<T>(bytes_, index)); });
}

std::string Array::Describe() const { return std::string(Name(type_)) + ListText(shape_); }

void Array::CheckIndex(int64_t index) const {
  if (index < 0 || index >= size_) {
    throw std::invalid_argument(Describe() + " has no element " + std::to_string(index));
  }
}

Shape UnravelIndex(int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

std::string ListText(std::span<const int64_t> numbers) {
  std::string text = "[";
  for (const int64_t number : numbers) {
    if (text.size() > 1) text += ',';
    text += std::to_string(number);
  }
  return text + "]";
}

}  // namespace tenon::reference
