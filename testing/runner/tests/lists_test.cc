#include "tenon/testing/runner/lists.h"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tenon/kernel_api/status_macros.h"
#include "tenon/tools/test_support.h"

namespace tenon::conformance {
namespace {

using Catch::Matchers::ContainsSubstring;

absl::StatusOr<std::vector<Requirement>> Require(std::string_view text) {
  Suite suite;
  suite.Add("ResourceGather", kFloatingDTypes, "shapes", nullptr);
  TN_ASSIGN_OR_RETURN(const List list, SplitList("f", text));
  return ParseRequirements(list, suite);
}

absl::StatusOr<std::vector<KnownFailure>> Know(std::string_view text) {
  TN_ASSIGN_OR_RETURN(const List list, SplitList("f", text));
  return ParseKnownFailures(list);
}

TEST_CASE("A pair may be typed in many ways") {
  const std::string text =
      GENERATE("ResourceGather float16", "\uFEFFresourcegather\tHALF\r\n",
               "ResourceGather/DT_HALF # Why", "# Title\r\r  ResourceGather , tf.float16 ,\r",
               "\"ResourceGather\";\"f16\"\n;\n", "ResourceGather\u00A0half\nResourceGather fp16");
  CAPTURE(text);
  const std::vector<Requirement> required = Must(Require(text));
  REQUIRE(required.size() == 1);
  CHECK(required[0].op == "ResourceGather");
  CHECK(required[0].dtype == DType::kHalf);
  CHECK(Must(Know(text)).at(0).Matches("ResourceGather/float16/shapes"));
}

TEST_CASE("A line may require several dtypes") {
  const std::vector<Requirement> required = Must(Require("ResourceGather float, double"));
  REQUIRE(required.size() == 2);
  CHECK(required[0].dtype == DType::kFloat);
  CHECK(required[1].dtype == DType::kDouble);
}

TEST_CASE("A known failure covers whole parts of a name") {
  const auto covers = [](std::string_view text) {
    return Must(Know(text)).at(0).Matches("ResourceGatherNd/float32/shapes");
  };
  for (const char* text : {"ResourceGatherNd", "*gather* float", "*/shapes", "*/f*/sh?pes"})
    CHECK(covers(text));
  for (const char* text : {"ResourceGather", "*/half", "ResourceGatherNd/float/shape"})
    CHECK_FALSE(covers(text));
}

TEST_CASE("A mistake is named with its line") {
  CHECK_THAT(ErrorOf(Require("\r\nGather half")), ContainsSubstring("f:2: the suite has no op"));
  CHECK_THAT(ErrorOf(Require("ResourceGather")), ContainsSubstring("f:1: add a dtype"));
  CHECK_THAT(ErrorOf(Require("ResourceGather int8")),
             ContainsSubstring("f:1: the suite has no case"));
  CHECK_THAT(ErrorOf(Know("Op half shapes is flaky")), ContainsSubstring("f:1: expected one"));
  CHECK_THAT(ErrorOf(Know("Op (flaky)")), ContainsSubstring("f:1: '(flaky)' is not a name"));
  CHECK_THAT(ErrorOf(Know({"\xff\xfeO\0p\0", 6})), ContainsSubstring("UTF-16"));
}

}  // namespace
}  // namespace tenon::conformance
