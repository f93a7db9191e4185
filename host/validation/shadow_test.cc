// BUILD sets TENON_VALIDATE=shadow. testing/faulty/shadow_test.sh has the results that must differ.
#include <catch2/catch_test_macros.hpp>

#include "tenon/testing/cases/cases.h"
#include "tenon/tools/test_support.h"

namespace tenon::conformance {
namespace {

TEST_CASE("the shadow accepts a correct plugin on every kind of op and value") {
  const Suite suite = StandardSuite();
  for (const char* topic : {"training", "non-finite", "duplicates", "rounding", "positions",
                            "scalar-update", "batch-dims", "counts", "all-or-nothing"}) {
    int case_count = 0;
    for (Case test : suite.cases()) {
      if (test.topic != topic) continue;
      test.scope.watch = Watch::kFully;  // The shadow is off while buffers are not checked.
      const Outcome outcome = RunCase(test, TestDevice("CPU"), Profile::kTenon, kDefaultSeed);
      CAPTURE(test.name(), outcome.message);
      CHECK(outcome.standing != Standing::kFailed);
      case_count += outcome.standing == Standing::kPassed;
    }
    CAPTURE(topic);
    CHECK(case_count > 0);
  }
}

}  // namespace
}  // namespace tenon::conformance
