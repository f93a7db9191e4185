#include "tenon/host/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tenon {

absl::StatusOr<int64_t> CountElements(DType dtype, std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    return absl::InvalidArgumentError(
        absl::StrCat("a shape has ", shape.size(), " axes, the limit is ", kMaxRank));
  }
  int64_t count = 1;
  auto bytes = static_cast<int64_t>(SizeOf(dtype));  // As if no axis were empty.
  for (const int64_t extent : shape) {
    if (extent < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(Describe(dtype, shape), " has an unknown or negative extent"));
    }
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes) ||
        __builtin_mul_overflow(count, extent, &count)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the size of ", Describe(dtype, shape), " overflows"));
    }
  }
  return count;
}

std::string Describe(DType dtype, std::span<const int64_t> shape) {
  return absl::StrCat(NameOf(dtype), "[", absl::StrJoin(shape, ","), "]");
}

}  // namespace tenon
