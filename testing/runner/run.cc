#include "tenon/testing/runner/run.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <span>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/terminal.h"
#include "tenon/testing/runner/worker.h"

namespace tenon::conformance {
namespace {

// Each costs a timeout or a fresh process, and so many leave nothing more to learn.
constexpr int kMaxHangs = 3;
constexpr int kMaxFatalFailures = 500;

class Run {
 public:
  Run(const Plan& plan, const std::string& plugin, std::ostream& out)
      : plan_(plan),
        out_(out),
        worker_(plan, plan.program.find_plugin(plugin)),
        report_{.plugin = plugin,
                .profile = plan.options.profile.value_or(Profile::kTensorFlow),
                .seed = plan.options.seed} {}

  Report Execute() && {
    if (const std::optional<Loaded> loaded = StartWorker()) {
      report_.device = loaded->device;
      if (!plan_.options.profile && loaded->uses_extension) report_.profile = Profile::kTenon;
      Print(FormatHeading(report_));
      is_kernel_tested_.resize(loaded->kernels.size());
      RunCases();
      FinishWorker();
      CheckRequirements(*loaded);
      ReviewKnownFailures();
      ListUntested(loaded->kernels);
    }
    if (!report_.is_bad_input) Print(absl::StrCat(digest_.Finish(), FormatSummary(report_), "\n"));
    return std::move(report_);
  }

 private:
  std::optional<Loaded> StartWorker() {
    OrDeath<Loaded> answer = worker_.Load();
    Result failure = {.name = kLoadStep, .standing = Standing::kFailed};
    if (const Death* death = std::get_if<Death>(&answer)) {
      Blame(*death, failure);
    } else if (Loaded& loaded = std::get<Loaded>(answer); loaded.error.empty()) {
      has_worker_ = true;
      return std::move(loaded);
    } else {
      report_.is_bad_input = loaded.is_bad_input && report_.results.empty();
      failure.message = loaded.error;
    }
    failure.output = worker_.output();
    Record(std::move(failure), plan_.options.filter);
    return std::nullopt;
  }

  void FinishWorker() {
    if (!std::exchange(has_worker_, false)) return;
    const std::optional<Death> death = worker_.Finish();
    if (!death.has_value()) return;
    Result failure = {.name = kExitStep, .output = worker_.output()};
    Blame(*death, failure);
    if (!HasResult(kExitStep)) Record(std::move(failure), plan_.options.filter);
  }

  void RunCases() {
    const std::vector<const Case*> cases = plan_.CasesFor(report_.profile);
    std::string obstacle;
    int number = 0;
    for (const Case* test : cases) {
      Result result = {.name = test->name(), .op = test->op, .dtype = test->dtype};
      if (obstacle.empty()) obstacle = MakeReady();
      if (test->scope.loses_device && plan_.options.in_process) {
        result.standing = Standing::kUnsupported;
        result.message = "the case loses the device, which --in-process cannot restart";
        report_.results.push_back(std::move(result));
      } else if (obstacle.empty()) {
        ShowProgress(absl::StrCat("[", ++number, "/", cases.size(), "] ", result.name));
        RunCase(*test, std::move(result));
      } else {
        result.standing = Standing::kNotRun;
        result.message = obstacle;
        report_.results.push_back(std::move(result));
      }
    }
  }

  // Returns why no more cases can run, or nothing.
  std::string MakeReady() {
    if (has_worker_) return "";
    if (report_.hangs >= kMaxHangs)
      return absl::StrCat("the plugin hung ", report_.hangs, " times");
    if (fatal_failures_ >= kMaxFatalFailures)
      return absl::StrCat("the plugin crashed or lost its device ", fatal_failures_, " times");
    if (plan_.options.in_process) return "the device is lost, and --in-process cannot restart it";
    return StartWorker().has_value() ? "" : "the plugin did not load again";
  }

  void RunCase(const Case& test, Result result) {
    const auto start = std::chrono::steady_clock::now();
    const OrDeath<Ran> answer = worker_.Run(test, report_.profile);
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    const Ran* ran = std::get_if<Ran>(&answer);
    if (ran != nullptr) {
      result.standing = ran->outcome.standing;
      result.rule = ran->outcome.rule;
      result.message = ran->outcome.message;
    } else {
      Blame(std::get<Death>(answer), result);
    }
    // A skipped case may have run a kernel without checking its result.
    for (const size_t index : worker_.TakeExecutedKernels(is_kernel_tested_.size())) {
      if (!IsSkipped(result.standing)) is_kernel_tested_[index] = true;
    }
    const bool is_device_lost = ran != nullptr && ran->is_device_lost;
    if (result.is_failure()) {
      result.output = worker_.output();
      if (is_device_lost && !test.scope.loses_device) ++fatal_failures_;
    }
    Record(std::move(result), test.name());
    if (is_device_lost) FinishWorker();
  }

  void Blame(const Death& death, Result& result) {
    has_worker_ = false;
    ++(death.is_hang ? report_.hangs : fatal_failures_);
    result.standing = Standing::kFailed;
    result.message = absl::StrCat("the plugin ", death.cause);
    result.backtrace = death.backtrace;
  }

  // A kernel is not enough if it refuses every case.
  void CheckRequirements(const Loaded& loaded) {
    Table table = report_.Tabulate();
    for (size_t i = 0; i < plan_.requirements.size(); ++i) {
      const auto& [place, op, dtype] = plan_.requirements[i];
      const bool is_refused = table[op].contains(dtype) && IsSkipped(table[op][dtype]);
      if (loaded.has_required.at(i) && !is_refused) continue;
      const std::string pair = absl::StrCat(op, "/", NameOf(dtype));
      Record({.name = pair + "/required",
              .op = op,
              .dtype = dtype,
              .standing = Standing::kFailed,
              .message = absl::StrCat(
                  place, " requires ", op, " on ", NameOf(dtype), ": expected supported, actual ",
                  NameOf(is_refused ? table[op][dtype] : Standing::kUnsupported))},
             pair + "/*", " --require " + ShellWord(plan_.options.require));
    }
  }

  void ListUntested(std::span<const RegisteredKernel> kernels) {
    report_.kernels = ComputeCoverage(kernels, is_kernel_tested_, plan_, report_.profile);
    std::set<std::string> ops;
    for (const RegisteredKernel& kernel : kernels) ops.insert(kernel.op);
    for (const Case& test : plan_.suite.cases()) ops.erase(test.op);
    report_.untested_ops.assign(ops.begin(), ops.end());
  }

  void ReviewKnownFailures() {
    std::vector<std::string> names = {kLoadStep, kExitStep};
    for (const std::string& step : names) {
      if (!HasResult(step) && IsKnownToFail(step)) report_.unexpected_passes.push_back(step);
    }
    for (const Result& result : report_.results) {
      names.push_back(result.name);
      if (result.standing == Standing::kPassed && IsKnownToFail(result.name))
        report_.unexpected_passes.push_back(result.name);
    }
    for (const Case& test : plan_.suite.cases()) names.push_back(test.name());
    for (const KnownFailure& known : plan_.known_failures) {
      if (std::ranges::none_of(names, [&](const std::string& name) { return known.Matches(name); }))
        report_.unmatched_entries.push_back(absl::StrCat(known.place, ": ", known.pattern));
    }
  }

  // `filter` and `flags` make the command that repeats a failure.
  void Record(Result result, std::string_view filter, std::string_view flags = "") {
    if (result.standing == Standing::kFailed) {
      result.command = absl::StrCat(Command(filter), flags);
      if (IsKnownToFail(result.name)) {
        result.standing = Standing::kKnownFailure;
      } else if (!report_.is_bad_input) {
        Print(digest_.Add(result));
      }
    }
    report_.results.push_back(std::move(result));
  }

  std::string Command(std::string_view filter) const {
    const Options& options = plan_.options;
    std::string command = absl::StrCat(plan_.program.command, " ", ShellWord(report_.plugin));
    if (options.device != 0) absl::StrAppend(&command, " --device ", options.device);
    if (options.profile) absl::StrAppend(&command, " --profile ", NameOf(*options.profile));
    if (options.timeout) absl::StrAppend(&command, " --timeout ", *options.timeout);
    if (options.large) command += " --large";
    return absl::StrCat(command, " --seed ", options.seed, " --filter ", ShellWord(filter));
  }

  bool HasResult(std::string_view name) const {
    return std::ranges::count(report_.results, name, &Result::name) > 0;
  }

  bool IsKnownToFail(const std::string& name) const {
    return std::ranges::any_of(plan_.known_failures,
                               [&](const KnownFailure& known) { return known.Matches(name); });
  }

  void Print(std::string_view text) {
    ShowProgress("");
    out_ << text << std::flush;
  }

  const Plan& plan_;
  std::ostream& out_;
  Worker worker_;
  Report report_;
  FailureDigest digest_;
  std::vector<bool> is_kernel_tested_;  // By index in Loaded::kernels.
  bool has_worker_ = false;
  int fatal_failures_ = 0;
};

}  // namespace

Report RunPlugin(const Plan& plan, const std::string& plugin, std::ostream& out) {
  return Run(plan, plugin, out).Execute();
}

}  // namespace tenon::conformance
