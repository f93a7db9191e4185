#include "tenon/testing/runner/plan.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::conformance {

absl::StatusOr<Plan> Plan::Make(const Suite& suite, Program program, Options options) {
  Plan plan = {suite, std::move(program), std::move(options), suite};
  const Options& given = plan.options;

  plan.selection.Filter(given.filter);
  if (plan.CasesFor(given.profile.value_or(Profile::kTenon)).empty()) {
    const std::span<const Case> matches = plan.selection.cases();
    return absl::InvalidArgumentError(
        matches.empty()
            ? absl::StrCat("no case matches '", given.filter, "'; --list shows their names")
            : absl::StrCat(
                  "the cases that match '", given.filter, "' need ",
                  matches[0].scope.is_large && !given.large ? "--large" : "--profile tenon"));
  }
  if (!given.require.empty()) {
    TN_ASSIGN_OR_RETURN(const List list, ReadList(given.require));
    if (list.empty()) return absl::InvalidArgumentError(given.require + " requires nothing");
    TN_ASSIGN_OR_RETURN(plan.requirements, ParseRequirements(list, suite));
  }
  if (!given.known_failures.empty()) {
    TN_ASSIGN_OR_RETURN(const List list, ReadList(given.known_failures));
    TN_ASSIGN_OR_RETURN(plan.known_failures, ParseKnownFailures(list));
  }
  return plan;
}

std::vector<const Case*> Plan::CasesFor(Profile profile) const {
  std::vector<const Case*> cases;
  for (const Case& test : selection.cases()) {
    if (Includes(test.scope, profile)) cases.push_back(&test);
  }
  return cases;
}

}  // namespace tenon::conformance
