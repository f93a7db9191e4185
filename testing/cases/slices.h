// Slices in the manner of Python's subscripts, for the cases of slice assignment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/slice.h"

namespace tenon::conformance {

struct Subscript {
  enum class Kind { kRange, kIndex, kNewAxis, kEllipsis };

  Kind kind;
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t stride = 1;
};

constexpr Subscript MakeRange(std::optional<int64_t> begin, std::optional<int64_t> end,
                              int64_t stride = 1) {
  return {Subscript::Kind::kRange, begin, end, stride};
}

// [::stride]
constexpr Subscript MakeStride(int64_t stride) { return MakeRange({}, {}, stride); }

// As in TensorFlow's Python API, `end` is index + 1, which is 0 for the last element.
constexpr Subscript MakeIndex(int64_t index) { return {Subscript::Kind::kIndex, index, index + 1}; }

inline constexpr Subscript kWholeAxis = MakeStride(1);
inline constexpr Subscript kNewAxis = {Subscript::Kind::kNewAxis};
inline constexpr Subscript kEllipsis = {Subscript::Kind::kEllipsis};

// A masked bound holds 1, so that a kernel which ignores the mask selects other elements.
inline reference::Slice EncodeSlice(const std::vector<Subscript>& subscripts) {
  using enum Subscript::Kind;
  reference::Slice slice;
  for (const Subscript& subscript : subscripts) {
    const int64_t bit = int64_t{1} << slice.begin.size();
    slice.begin.push_back(subscript.begin.value_or(1));
    slice.end.push_back(subscript.end.value_or(1));
    slice.strides.push_back(subscript.stride);
    if (subscript.kind == kRange && !subscript.begin.has_value()) slice.begin_mask |= bit;
    if (subscript.kind == kRange && !subscript.end.has_value()) slice.end_mask |= bit;
    if (subscript.kind == kIndex) slice.shrink_axis_mask |= bit;
    if (subscript.kind == kNewAxis) slice.new_axis_mask |= bit;
    if (subscript.kind == kEllipsis) slice.ellipsis_mask |= bit;
  }
  return slice;
}

// As in "begin=[1] end=[3] strides=[1] end_mask=1".
inline std::string DescribeSlice(const reference::Slice& slice) {
  std::string text = absl::StrCat("begin=", reference::ListText(slice.begin),
                                  " end=", reference::ListText(slice.end),
                                  " strides=", reference::ListText(slice.strides));
  for (const auto& [name, mask] : {std::pair("begin_mask", slice.begin_mask),
                                   {"end_mask", slice.end_mask},
                                   {"ellipsis_mask", slice.ellipsis_mask},
                                   {"new_axis_mask", slice.new_axis_mask},
                                   {"shrink_axis_mask", slice.shrink_axis_mask}}) {
    if (mask != 0) absl::StrAppend(&text, " ", name, "=", mask);
  }
  return text;
}

}  // namespace tenon::conformance
