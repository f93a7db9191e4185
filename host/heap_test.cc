#include <catch2/catch_test_macros.hpp>

#include "tenon/host/variable.h"
#include "tenon/tools/heap_counter.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

TEST_CASE("small ops make no heap allocation") {
  Device& device = TestDevice("CPU");
  const AnyTensor value = Must(AnyTensor::Full(&device, DType::kFloat, {16}, 1));
  const AnyVariable variable = Must(AnyVariable::Create(device, value));
  const AnyVariable other = Must(AnyVariable::Create(device, value));
  const auto count_allocations = [&] {
    const int64_t before = HeapAllocations();
    const bool ok =
        variable.AssignAdd(value).ok() && variable.Read().ok() && other.Assign(value).ok();
    const int64_t made = HeapAllocations() - before;
    REQUIRE(ok);
    return made;
  };
  CHECK(count_allocations() > 0);  // The first add copies the shared buffer.
  CHECK(count_allocations() == 0);
}

}  // namespace
}  // namespace tenon
