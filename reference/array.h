#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "tenon/reference/type.h"

namespace tenon::reference {

using Shape = std::vector<int64_t>;

// The product of the dimensions, none of which may be negative.
int64_t ElementCount(std::span<const int64_t> shape);

// A row-major array in host memory. Copies are deep.
//
// Here and throughout the library, a broken precondition is a mistake in the calling test, and
// throws std::invalid_argument.
class Array {
 public:
  // An empty float32[0].
  Array() = default;

  // All zeros.
  Array(Type type, Shape shape);

  // One value an element, stored as by Set. A complex array also takes real, imaginary pairs.
  static Array Of(Type type, Shape shape, std::span<const double> values);
  static Array Of(Type type, Shape shape, std::initializer_list<double> values);
  static Array Scalar(Type type, double value);

  // For an integer type, such as that of indices. Exact where a value fits; the rest wrap.
  static Array OfIntegers(Type type, Shape shape, std::span<const int64_t> values);

  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes() { return bytes_; }

  // An element by its flat index. A complex one gives its real part.
  double Get(int64_t index) const;

  // Rounds to nearest, ties to even. Integers saturate, and an imaginary part becomes zero.
  void Set(int64_t index, double value);

  // An element for a message, with enough digits to tell it from its neighbours.
  std::string Text(int64_t index) const;

  // Such as "float32[2,3]".
  std::string Describe() const;

 private:
  void CheckIndex(int64_t index) const;

  Type type_ = Type::kFloat;
  Shape shape_ = {0};
  int64_t size_ = 0;
  std::vector<std::byte> bytes_;
};

// The position in `shape` of the element whose flat index is `index`.
Shape UnravelIndex(int64_t index, const Shape& shape);

// Such as "[2,3]", for a shape or a position.
std::string ListText(std::span<const int64_t> numbers);

}  // namespace tenon::reference
