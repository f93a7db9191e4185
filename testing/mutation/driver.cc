// `tenon conform` for the mutation run: driver PLUGIN [FLAGS]
//
// TENON_MUTANT_CASES names a file with the cases to run, one on each line and in order. The cases
// after the first failure are then skipped. Without it every case runs, and each run of a case
// appends its name and the mutants that it reached to the file TENON_MUTANT_COVERAGE.
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tenon/testing/cases/cases.h"
#include "tenon/testing/mutation/switch.h"
#include "tenon/testing/runner/main.h"

namespace tenon::mutation {
namespace {

using conformance::Case;
using conformance::Suite;
using conformance::Trial;

// A mutant may allocate in an endless loop.
constexpr rlim_t kMaxDataBytes = rlim_t{4} << 30;

void AppendCoverage(const char* path, std::string_view name) {
  std::ofstream file(path, std::ios::app);
  file << name;
  for (size_t id = 0; id < kMaxMutantCount; ++id) {
    if (std::exchange(hit_flags[id], 0) != 0) file << ' ' << id;
  }
  file << '\n';
}

Suite MakeCoverageSuite(const Suite& standard, const char* path) {
  Suite suite;
  for (const Case& test : standard.cases()) {
    const auto body = [&test, path](Trial& trial) {
      // Each worker process loads the plugin before its first case.
      static bool is_first_case = true;
      if (std::exchange(is_first_case, false)) AppendCoverage(path, "load");
      test.body(trial);
      AppendCoverage(path, test.name());
    };
    suite.Add(test.op, {test.dtype}, test.topic, body, test.scope);
  }
  return suite;
}

// `*is_case_open` is shared with the worker processes, and stays true after a failure or a crash.
Suite MakeFailFastSuite(const Suite& standard, const char* path, bool* is_case_open) {
  std::map<std::string, const Case*> cases_by_name;
  for (const Case& test : standard.cases()) cases_by_name[test.name()] = &test;
  Suite suite;
  std::ifstream file(path);
  for (std::string name; std::getline(file, name);) {
    const Case& test = *cases_by_name.at(name);
    const auto body = [&test, is_case_open](Trial& trial) {
      if (std::exchange(*is_case_open, true)) return;
      try {
        test.body(trial);
      } catch (const conformance::Failure&) {
        throw;
      } catch (...) {
        *is_case_open = false;  // The case may be merely unsupported, or too large.
        throw;
      }
      *is_case_open = false;
    };
    suite.Add(test.op, {test.dtype}, test.topic, body, test.scope);
  }
  return suite;
}

int RunDriver(int argc, char** argv) {
  const rlimit data_limit = {kMaxDataBytes, kMaxDataBytes};
  const rlimit core_limit = {0, 0};
  setrlimit(RLIMIT_DATA, &data_limit);
  setrlimit(RLIMIT_CORE, &core_limit);

  const Suite standard = conformance::StandardSuite();
  if (const char* path = std::getenv("TENON_MUTANT_CASES")) {
    void* flag = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (flag == MAP_FAILED) return conformance::Refuse("cannot map shared memory");
    return Main(MakeFailFastSuite(standard, path, static_cast<bool*>(flag)), argc, argv);
  }
  const char* path = std::getenv("TENON_MUTANT_COVERAGE");
  if (path == nullptr || hit_flags == nullptr) {
    return conformance::Refuse(
        "set TENON_MUTANT_CASES, or else TENON_MUTANT_COVERAGE and TENON_MUTANT_HITS");
  }
  return Main(MakeCoverageSuite(standard, path), argc, argv);
}

}  // namespace
}  // namespace tenon::mutation

int main(int argc, char** argv) { return tenon::mutation::RunDriver(argc, argv); }
