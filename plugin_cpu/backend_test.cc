// Each width of a row takes another path through the loops, and so does a very large result.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/cache.h"
#include "tenon/variable_ops/rules/scalar_math.h"

namespace tenon::cpu {
namespace {

using plugin::Arithmetic;
using plugin::ComputeType;

constexpr int64_t kRowCount = 300;

template <class E>
std::vector<E> RandomElements(int64_t count, std::minstd_rand& random) {
  std::vector<E> elements(count);
  for (E& element : elements) element = E(static_cast<ComputeType<E>>(random() % 251));
  return elements;
}

std::vector<int64_t> RandomRows(int64_t count, std::minstd_rand& random) {
  std::vector<int64_t> rows(count);
  for (int64_t& row : rows) row = static_cast<int64_t>(random() % kRowCount);
  return rows;
}

// Whether a scatter of adds equals a plain loop, bit for bit, so that the order counts too.
template <class E>
bool AddsInOrder(Backend& backend, int64_t width, int64_t index_count) {
  std::minstd_rand random(width);
  std::vector<E> table = RandomElements<E>(kRowCount * width, random);
  const std::vector<E> operand = RandomElements<E>(index_count * width, random);
  std::vector<int64_t> rows = RandomRows(index_count, random);
  std::ranges::replace(rows, 7, plugin::kSkipRow);

  std::vector<E> expected = table;
  for (int64_t i = 0; i < index_count * width; ++i) {
    if (rows[i / width] == plugin::kSkipRow) continue;
    E& sum = expected[rows[i / width] * width + i % width];
    sum = E(static_cast<ComputeType<E>>(sum) + static_cast<ComputeType<E>>(operand[i]));
  }
  const plugin::RowUpdate update = {{table.data()}, kRowCount, width, rows, operand.data(), width};
  return backend.Scatter(Backend::Find<Arithmetic>(Arithmetic::kAdd, kDTypeOf<E>), {}, update)
             .ok() &&
         std::memcmp(table.data(), expected.data(), table.size() * sizeof(E)) == 0;
}

TEMPLATE_TEST_CASE("a scatter is right at every width", "", uint8_t, uint64_t, Half, BFloat16,
                   float, double) {
  Backend backend(std::min(GENERATE(Isa::kSse2, Isa::kAvx2, Isa::kAvx512), SupportedIsa()), 1);
  constexpr int64_t kTwoRegisters = 128 / sizeof(TestType);
  for (int64_t width = 1; width <= kTwoRegisters + 1; ++width) {
    CAPTURE(width);
    CHECK(AddsInOrder<TestType>(backend, width, 400));
  }
}

TEST_CASE("threads share a scatter of several batches") {
  Backend backend(SupportedIsa(), GENERATE(1, 2, 3, 7));
  for (const int64_t width : {1, 7, 25}) CHECK(AddsInOrder<BFloat16>(backend, width, 30'011));
}

TEST_CASE("a gather is right at every width, and writes nothing past its end") {
  Backend backend(SupportedIsa(), 2);
  for (int64_t width = 1; width <= 260; ++width) {
    std::minstd_rand random(width);
    const std::vector<uint8_t> table = RandomElements<uint8_t>(kRowCount * width, random);
    const std::vector<int64_t> rows = RandomRows(101, random);
    std::vector<uint8_t> found((rows.size() + 1) * width);
    std::vector<uint8_t> expected = found;
    for (size_t i = 0; i < rows.size(); ++i)
      std::copy_n(&table[rows[i] * width], width, &expected[i * width]);
    CAPTURE(width);
    REQUIRE(backend.Gather({found.data(), table.data(), width, rows}).ok());
    CHECK(found == expected);
  }
}

TEST_CASE("a result that no cache holds is whole, and nothing is written past its end") {
  Backend backend(SupportedIsa(), GENERATE(1, 3));
  constexpr int64_t kCount = (4 << 20) + 37;
  constexpr size_t kBytes = kCount * sizeof(uint64_t);
  std::vector<uint64_t> source(kCount);
  std::iota(source.begin(), source.end(), 0);
  auto* result = static_cast<uint64_t*>(backend.Allocate(kBytes + sizeof(uint64_t)));
  REQUIRE(IsWorthStreaming(result, kBytes));
  result[kCount] = 1;

  const plugin::Segment segment = {{result}, source.data(), source.data(), kCount};
  CHECK(backend.Map(Backend::Find<Arithmetic>(Arithmetic::kAdd, DType::kUInt64), {}, {&segment, 1})
            .ok());
  CHECK(std::equal(source.begin(), source.end(), result,
                   [](uint64_t x, uint64_t sum) { return sum == 2 * x; }));
  CHECK(backend.Copy(result, source.data(), kBytes).ok());
  CHECK(std::equal(source.begin(), source.end(), result));
  CHECK(result[kCount] == 1);
  backend.Free(result);
}

}  // namespace
}  // namespace tenon::cpu
