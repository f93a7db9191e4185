#include "tenon/cli/findings.h"

#include <gnu/libc-version.h>

#include <cstring>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "tenon/cli/inspection_steps.h"
#include "tenon/cli/tensorflow_names.h"
#include "tenon/cli/tensorflow_rules.h"
#include "tenon/host/inspection.h"
#include "tenon/host/plugin.h"
#include "tenon/host/tensorflow_simulation.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;
using Json = Findings;
using Names = std::vector<std::string>;

// A step returns findings to merge. Under these keys it has the reasons for each host's verdict.
constexpr const char* kTenonKey = "tenon";
constexpr std::pair<const char*, TensorFlowVersion> kTensorFlowKeys[] = {
    {"tensorflow", TensorFlowVersion::k2_19}, {"tensorflow_2_22", TensorFlowVersion::k2_22}};

Json ToJson(const CompatibilityReport& report) {
  return {{"problems", report.problems}, {"unknowns", report.unknowns}};
}

Json MakeTenonProblem(std::string_view text) {
  return {{kTenonKey, ToJson({.problems = {std::string(text)}})}};
}

Json MakeTensorFlowReports(absl::FunctionRef<void(TensorFlowVersion, CompatibilityReport&)> check) {
  Json found;
  for (const auto& [key, version] : kTensorFlowKeys) {
    CompatibilityReport report;
    check(version, report);
    found[key] = ToJson(report);
  }
  return found;
}

Json MakeTensorFlowFailure(std::string_view text, std::string_view output = "") {
  Json found = MakeTensorFlowReports(
      [&](auto, CompatibilityReport& report) { AddFailure(text, report, output); });
  found[kStopKey] = true;
  return found;
}

Json MakeEmptyFindings(const fs::path& file) {
  const Json report = {{"loads", true}, {"problems", Json::array()}, {"unknowns", Json::array()}};
  Json findings = {{"file", file.string()}, {kTenonKey, report}};
  for (const auto& [key, version] : kTensorFlowKeys) findings[key] = report;
  for (const char* key : {"glibc", "platform", "device_type", "output", "backtrace"})
    findings[key] = "";
  for (const char* key : {"devices", "tensorflow_devices", "uses_extension", "uses_tensorflow"})
    findings[key] = nullptr;
  for (const char* key :
       {"entry_points", "needed_libraries", "missing_libraries", "missing_symbols",
        "tensorflow_imports", "unknown_imports", "struct_sizes", "null_callbacks", "misaligned",
        "device_errors", "notes", "defined_ops", "kernels"})
    findings[key] = Json::array();
  findings["needed_by"] = Json::object();
  return findings;
}

// Covers the plugin's DT_NEEDED libraries, and those that it has opened in this process.
Json DescribeImports(const Imports& linked_imports) {
  std::vector<Imports> all_imports = ListDlopenImports();
  all_imports.push_back(linked_imports);
  const auto collect = [&](Names Imports::* member) {
    std::set<std::string> names;
    for (const Imports& imports : all_imports)
      names.insert((imports.*member).begin(), (imports.*member).end());
    return names;
  };
  const std::set<std::string> symbols = collect(&Imports::tensorflow_symbols);
  Json found = {
      {"uses_tensorflow", !symbols.empty() || !collect(&Imports::tensorflow_libraries).empty()},
      {"tensorflow_imports", symbols},
      {"unknown_imports", collect(&Imports::unavailable_symbols)},
      {"missing_symbols", collect(&Imports::missing_symbols)},
      {"missing_libraries", Json::array()},
      {"needed_by", Json::object()}};
  for (const Imports& imports : all_imports) {
    for (const auto& [name, needed_by] : imports.missing_libraries) {
      if (found["needed_by"].emplace(name, needed_by).second)
        found["missing_libraries"].push_back(name);
    }
  }
  return found;
}

Json ExamineLinkage(const Linkage& linkage) {
  Json found = MakeTensorFlowReports([&](TensorFlowVersion version, CompatibilityReport& report) {
    // A missing library may have the entry points.
    if (linkage.imports.missing_libraries.empty()) CheckEntryPoints(linkage.entry_points, report);
    CheckImports(linkage.imports, version, report);
  });
  found.update({{"entry_points", linkage.entry_points},
                {"needed_libraries", linkage.libraries},
                {"glibc", linkage.glibc}});
  found.update(DescribeImports(linkage.imports));
  return found;
}

// The steps that decide TensorFlow's verdicts. They share one process.
class SimulationSteps {
 public:
  SimulationSteps(const fs::path& file, Imports imports)
      : file_(file), imports_(std::move(imports)) {
    // The search for missing items is only a prediction, and these steps report after a real load.
    imports_.missing_libraries.clear();
    imports_.missing_symbols.clear();
  }

  std::vector<Step> ListSteps() {
    return {{"running its initializers and SE_InitPlugin", [this] { return ExaminePlatform(); }},
            {"running TF_InitKernel", [this] { return ExamineKernels(); }},
            {"running TF_InitGraph and TF_InitProfiler", [this] { return ExamineModules(); }},
            {"opening its devices", [this] { return ExamineDevices(); }}};
  }

 private:
  // Adds the checks that any step can change.
  Json Check(absl::FunctionRef<void(TensorFlowVersion, CompatibilityReport&)> check_step) {
    Json found = MakeTensorFlowReports([&](TensorFlowVersion version, CompatibilityReport& report) {
      check_step(version, report);
      CheckOverruns(simulation_->FindOverruns(version), report);
      for (const Imports& imports : ListDlopenImports())
        CheckDlopenImports(imports, version, report);
    });
    found.update(DescribeImports(imports_));
    return found;
  }

  Json ExaminePlatform() {
    // A plugin that skips the ops that it finds listed then defines none of either version's.
    std::set<std::string> ops;
    for (const auto& [key, version] : kTensorFlowKeys) ops.merge(GetTensorFlowNames(version).ops);
    simulation_ = std::make_unique<TensorFlowSimulation>(file_, std::move(ops));
    const absl::StatusOr<PlatformFacts> facts = simulation_->InitializePlatform();
    if (!facts.ok()) return MakeTensorFlowFailure(facts.status().message());
    Json found = Check([&](auto, CompatibilityReport& report) { CheckPlatform(*facts, report); });
    found.update({{"platform", facts->name},
                  {"device_type", facts->type},
                  {"null_callbacks", facts->null_callbacks}});
    for (const auto& [name, declared, expected] : facts->struct_sizes)
      found["struct_sizes"].push_back({{"name", name}, {"plugin", declared}, {"host", expected}});
    if (!IsAcceptedByTensorFlow(facts->outcome)) found[kStopKey] = true;
    return found;
  }

  Json ExamineKernels() {
    const KernelProbeResult facts = simulation_->InitializeKernels();
    Json found = Check(
        [&](auto version, CompatibilityReport& report) { CheckKernels(facts, version, report); });
    found["defined_ops"] = facts.defined_ops;
    if (!facts.outcome.ok()) found[kStopKey] = true;
    return found;
  }

  Json ExamineModules() {
    const absl::Status status = simulation_->InitializeOptimizerAndProfiler();
    return status.ok() ? Json::object() : MakeTensorFlowFailure(status.message());
  }

  Json ExamineDevices() {
    const DeviceProbeResult facts = simulation_->OpenDevices();
    Json found = Check(
        [&](auto version, CompatibilityReport& report) { CheckDevices(facts, version, report); });
    found["tensorflow_devices"] = facts.device_count.value_or(0);
    found["misaligned"] = facts.misaligned_callbacks;
    return found;
  }

  const fs::path file_;
  Imports imports_;
  std::unique_ptr<TensorFlowSimulation> simulation_;
};

Json ExamineLoad(const fs::path& file) {
  const absl::StatusOr<Plugin*> loaded = LoadPlugin(file);
  if (!loaded.ok()) {
    const std::string prefix = absl::StrCat("cannot load ", file.string(), ": ");
    Json found = MakeTenonProblem(loaded.status().message().substr(prefix.size()));
    found[kStopKey] = true;
    return found;
  }
  const Plugin& plugin = **loaded;
  Json found = {{"devices", plugin.device_count()},
                {"uses_extension", plugin.uses_extension()},
                {"notes", plugin.notes()}};
  for (const KernelInfo& kernel : plugin.kernels()) {
    Json types = Json::array();
    for (const auto& [attribute, dtype] : kernel.constraints)
      types.push_back({{"attribute", attribute}, {"dtype", GetDTypeName(dtype)}});
    found["kernels"].push_back({{"op", kernel.op},
                                {"device_type", kernel.device_type},
                                {"constraints", types},
                                {"is_known", IsKnownOp(kernel.op)}});
  }
  return found;
}

// Runs after ExamineLoad has succeeded. One working device is enough for Tenon's host.
Json ExamineOpening() {
  Plugin& plugin = *LoadedPlugins().back();
  Names errors;
  for (int ordinal = 0; ordinal < plugin.device_count(); ++ordinal) {
    if (const absl::Status status = plugin.device(ordinal).status(); !status.ok())
      errors.emplace_back(status.message());
  }
  const bool all_failed = !errors.empty() && std::ssize(errors) == plugin.device_count();
  Json found = all_failed ? MakeTenonProblem(errors.front()) : Json::object();
  found["device_errors"] = errors;
  return found;
}

}  // namespace

Json Examine(const fs::path& file, absl::Duration limit) {
  Json findings = MakeEmptyFindings(file);
  const auto add_common_problem = [&findings](std::string_view text) {
    MergeFindings(MakeTenonProblem(text), findings);
    MergeFindings(MakeTensorFlowFailure(text), findings);
  };
  const absl::StatusOr<Linkage> linkage = ReadLinkage(file);
  if (!linkage.ok()) {
    add_common_problem(linkage.status().message());
    return findings;
  }
  if (strverscmp(linkage->glibc.c_str(), gnu_get_libc_version()) > 0) {
    add_common_problem(absl::StrCat("it needs glibc ", linkage->glibc, ", and this machine has ",
                                    gnu_get_libc_version()));
  }
  MergeFindings(ExamineLinkage(*linkage), findings);

  SimulationSteps simulation(file, linkage->imports);
  RunSteps(simulation.ListSteps(), MakeTensorFlowFailure, limit, findings);
  const Step load_steps[] = {{"loading it", [&file] { return ExamineLoad(file); }},
                             {"opening its devices", ExamineOpening}};
  RunSteps(
      load_steps, [](std::string_view text, auto) { return MakeTenonProblem(text); }, limit,
      findings);
  return findings;
}

}  // namespace tenon::cli
