#include "tenon/cli/tensorflow_rules.h"

#include <filesystem>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/cli/tensorflow_names.h"

namespace tenon::cli {
namespace {

using Names = std::vector<std::string>;

// TensorFlow loads a plugin without these callbacks.
bool IsOptional(std::string_view callback, bool supports_unified_memory) {
  if (callback.find("unified_memory") != std::string_view::npos) return !supports_unified_memory;
  return callback.ends_with("_timer") || callback.ends_with("_timer_fns") ||
         callback.ends_with("memcpy_dtod") || callback.ends_with("block_host_until_done");
}

bool IsCausedByHost(std::string_view text) {
  return absl::StrContains(text, "which Tenon's host lacks") ||
         absl::StrContains(text, "is not available in Tenon's host");
}

// The first few of `names`, demangled, and the number of the others.
std::string SummarizeNames(const Names& names) {
  constexpr size_t kMaxCount = 3;
  const std::span shown = std::span(names).first(std::min(names.size(), kMaxCount));
  const auto append_name = [](std::string* text, const std::string& name) {
    text->append(DemangleSymbol(name));
  };
  const std::string text = absl::StrJoin(shown, ", ", append_name);
  return names.size() <= kMaxCount ? text
                                   : absl::StrCat(text, " and ", names.size() - kMaxCount, " more");
}

// TensorFlow's own libraries, as opposed to the Abseil and protobuf of some builds.
bool IsCoreLibrary(std::string_view name) { return absl::StrContains(name, "tensorflow"); }

// Whether importing TensorFlow in Python loads a library with this soname.
bool IsLoadedByPython(std::string_view name, TensorFlowVersion version) {
  if (name == "_pywrap_tensorflow_internal.so") return version == TensorFlowVersion::k2_19;
  if (name == "lib_pywrap_tensorflow_common.so") return version == TensorFlowVersion::k2_22;
  return name != "libtensorflow.so.2";
}

void CheckLibraries(const Imports& imports, TensorFlowVersion version,
                    CompatibilityReport& report) {
  for (const std::string& name : imports.unlocated_tensorflow_libraries) {
    if (IsLoadedByPython(name, version)) continue;
    report.problems.push_back(
        absl::StrCat("it needs ", name, ", which is not on its search path, and TensorFlow ",
                     GetVersionName(version), " loads no library with that soname"));
  }
  Names dependencies = imports.tensorflow_libraries;
  std::erase_if(dependencies, IsCoreLibrary);
  if (!dependencies.empty()) {
    report.unknowns.push_back(absl::StrCat("it needs ", SummarizeNames(dependencies),
                                           ", which only some builds of TensorFlow load"));
  }
}

void CheckSymbols(const Imports& imports, TensorFlowVersion version, CompatibilityReport& report) {
  if (imports.tensorflow_symbols.empty()) return;
  if (imports.tensorflow_libraries.empty()) {
    report.problems.push_back(
        absl::StrCat("it leaves ", DemangleSymbol(imports.tensorflow_symbols.front()),
                     " undefined, and under Python no TensorFlow function is global; link it "
                     "against libtensorflow_framework.so.2"));
    return;
  }
  const bool has_cc_library = absl::c_any_of(imports.tensorflow_libraries, [](const auto& name) {
    return IsCoreLibrary(name) && name != "libtensorflow_framework.so.2";
  });
  const TensorFlowNames names = GetTensorFlowNames(version);
  Names cc_only_symbols;
  Names absent_symbols;
  Names unlisted_symbols;
  for (const std::string& symbol : imports.tensorflow_symbols) {
    if (names.framework_symbols.contains(symbol)) continue;
    if (names.cc_symbols.contains(symbol)) {
      if (!has_cc_library) cc_only_symbols.push_back(symbol);
    } else if (symbol.starts_with("TF_") || symbol.starts_with("TFE_")) {
      absent_symbols.push_back(symbol);
    } else {
      unlisted_symbols.push_back(symbol);
    }
  }
  if (!cc_only_symbols.empty()) {
    report.problems.push_back(absl::StrCat("libtensorflow_framework.so.2 lacks ",
                                           SummarizeNames(cc_only_symbols),
                                           "; link it against libtensorflow_cc.so.2 too"));
  }
  if (!absent_symbols.empty()) {
    report.problems.push_back(absl::StrCat("it imports ", SummarizeNames(absent_symbols),
                                           ", which TensorFlow ", GetVersionName(version),
                                           " does not export"));
  }
  if (!unlisted_symbols.empty()) {
    report.unknowns.push_back(
        absl::StrCat("it loads only if that build of TensorFlow exports these symbols, which are "
                     "outside its C API: ",
                     SummarizeNames(unlisted_symbols)));
  }
}

}  // namespace

void CheckEntryPoints(std::span<const std::string> entry_points, CompatibilityReport& report) {
  if (entry_points.empty()) report.problems.emplace_back("it exports no entry point");
  if (absl::c_linear_search(entry_points, "TFNPD_InitPlugin"))
    report.unknowns.emplace_back("TensorFlow also calls TFNPD_InitPlugin, which Tenon cannot run");
}

void CheckImports(const Imports& imports, TensorFlowVersion version, CompatibilityReport& report) {
  CheckLibraries(imports, version, report);
  CheckSymbols(imports, version, report);
}

void CheckDlopenImports(const Imports& imports, TensorFlowVersion version,
                        CompatibilityReport& report) {
  CompatibilityReport library_report;
  CheckImports(imports, version, library_report);
  const std::string file_name = std::filesystem::path(imports.file).filename();
  for (const Names* reasons : {&library_report.problems, &library_report.unknowns}) {
    for (const std::string& reason : *reasons)
      report.unknowns.push_back(absl::StrCat(file_name, ", which it opens with dlopen: ", reason));
  }
}

void CheckPlatform(const PlatformFacts& facts, CompatibilityReport& report) {
  Names required = facts.null_callbacks;
  std::erase_if(required, [&](const std::string& callback) {
    return IsOptional(callback, facts.supports_unified_memory);
  });
  if (!required.empty())
    report.problems.push_back("it aborts on null callbacks: " + absl::StrJoin(required, ", "));
  if (!IsAcceptedByTensorFlow(facts.outcome)) AddFailure(facts.outcome.message(), report);
  if (facts.type == "CPU") report.problems.emplace_back("device type CPU breaks its own variables");
}

void CheckKernels(const KernelProbeResult& facts, TensorFlowVersion version,
                  CompatibilityReport& report) {
  if (!facts.outcome.ok()) AddFailure(facts.outcome.message(), report);
  if (!facts.parse_error.ok())
    report.unknowns.push_back(absl::StrCat("Tenon cannot parse ", facts.parse_error.message()));
  std::set<std::string> ops = GetTensorFlowNames(version).ops;
  Names redefined_ops;
  for (const std::string& op : facts.defined_ops) {
    if (!ops.insert(op).second) redefined_ops.push_back(op);
  }
  if (!redefined_ops.empty()) {
    report.problems.push_back(
        absl::StrCat("it defines ops that are already defined there, which aborts TensorFlow: ",
                     SummarizeNames(redefined_ops)));
  }
}

void CheckDevices(const DeviceProbeResult& facts, TensorFlowVersion version,
                  CompatibilityReport& report) {
  // TensorFlow takes an error from get_device_count as a count of 0.
  if (const std::string_view error = facts.device_count.status().message(); IsCausedByHost(error))
    AddFailure(error, report);
  for (const absl::Status& error : facts.open_errors) {
    AddFailure(absl::StrCat(error.message(), "; TensorFlow runs no op unless every device opens"),
               report);
  }
  if (version == TensorFlowVersion::k2_22 && !facts.misaligned_callbacks.empty()) {
    report.problems.push_back(
        absl::StrCat("memory from ", absl::StrJoin(facts.misaligned_callbacks, " and "),
                     " is not aligned to ", kRegionAlignment, " bytes, which aborts TensorFlow"));
  }
}

void CheckOverruns(std::span<const std::string_view> struct_names, CompatibilityReport& report) {
  for (const std::string_view name : struct_names) {
    report.problems.push_back(
        absl::StrCat("it writes past the end of ", name, ", which corrupts memory there"));
  }
}

void AddFailure(std::string_view message, CompatibilityReport& report, std::string_view output) {
  (IsCausedByHost(message) || IsCausedByHost(output) ? report.unknowns : report.problems)
      .emplace_back(message);
}

// TensorFlow has its own list of callbacks, and ignores the version. It agrees on all else.
bool IsAcceptedByTensorFlow(const absl::Status& outcome) {
  return outcome.ok() || outcome.message().starts_with("the callback SP_") ||
         outcome.message().starts_with("it is built for ABI");
}

}  // namespace tenon::cli
