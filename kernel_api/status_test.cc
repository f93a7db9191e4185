#include "tenon/kernel_api/status.h"

#include <catch2/catch_test_macros.hpp>
#include <stdexcept>

namespace tenon::plugin {
namespace {

TEST_CASE("no exception gets past CatchAll") {
  const Status thrown = CatchAll([]() -> Status { throw std::runtime_error("no driver"); });
  CHECK(thrown.code() == TF_INTERNAL);
  CHECK(std::string(thrown.message()) == "no driver");
  CHECK(CatchAll([]() -> Status { throw std::bad_alloc(); }).code() == TF_RESOURCE_EXHAUSTED);
  CHECK(CatchAll([]() -> Status { throw 7; }).code() == TF_INTERNAL);
}

TEST_CASE("a result passes on its value or its error") {
  const auto twice = [](Result<int> input) -> Result<int> {
    TN_ASSIGN_OR_RETURN(const int value, std::move(input));
    return 2 * value;
  };
  CHECK(*twice(4) == 8);
  CHECK(std::string(twice(InvalidArgument(3, " of ", DType::kHalf)).status().message()) ==
        "3 of float16");
}

}  // namespace
}  // namespace tenon::plugin
