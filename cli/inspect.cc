#include <iostream>
#include <map>
#include <system_error>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tenon/bundle/bundle.h"
#include "tenon/cli/commands.h"
#include "tenon/cli/findings.h"
#include "tenon/cli/terminal.h"
#include "tenon/host/inspection.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;

// Prints nothing if there are no lines.
void PrintSection(std::string_view label, const Lines& lines) {
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    std::cout << absl::StreamFormat("%-19s%s\n", label, Printable(line));
    label = "";
  }
}

std::string Joined(const Lines& items) { return absl::StrJoin(items, ", "); }
Lines Split(const std::string& text) { return absl::StrSplit(text, '\n'); }

Lines DescribeVerdict(const Json& verdict) {
  const Json& loads = verdict["loads"];
  Lines lines = {loads.is_null() ? "unknown" : (loads == true ? "loads" : "does not load")};
  for (const Json& reason : verdict[loads.is_null() ? "unknowns" : "problems"])
    lines.push_back("- " + reason.get<std::string>());
  return lines;
}

Lines DescribeMissingLibraries(const Json& findings) {
  const std::string file_name =
      std::filesystem::path(findings["file"].get<std::string>()).filename();
  Lines lines;
  for (const auto& [name, needed_by] : findings["needed_by"].items()) {
    lines.push_back(name);
    if (needed_by != file_name) lines.back() += ", needed by " + needed_by.get<std::string>();
  }
  return lines;
}

Lines DemangleAll(Lines symbols) {
  for (std::string& symbol : symbols) symbol = DemangleSymbol(symbol);
  return symbols;
}

Lines DescribePlatform(const Json& findings) {
  const Lines entry_points = findings["entry_points"];
  if (findings["device_type"].get<std::string>().empty()) {
    if (entry_points.empty() || absl::c_linear_search(entry_points, "SE_InitPlugin")) return {};
    return {"none, so it has no device"};
  }
  std::string line = absl::StrCat(findings["platform"].get<std::string>(), ", of type ",
                                  findings["device_type"].get<std::string>());
  if (const Json& count = findings["devices"]; !count.is_null())
    absl::StrAppend(&line, ", with ", count.get<int>(), count == 1 ? " device" : " devices");
  return {line};
}

Lines DescribeSizes(const Json& sizes) {
  Lines lines;
  for (const Json& size : sizes) {
    lines.push_back(absl::StrCat(size["name"].get<std::string>(), " ", size["plugin"].dump()));
    if (size["plugin"] != size["host"])
      absl::StrAppend(&lines.back(), ", where the host's is ", size["host"].dump());
  }
  return lines;
}

// One line for each op and device type. The plugin's own device type is implied.
Lines DescribeKernels(const Json& findings, bool of_known_ops) {
  std::map<std::string, Lines> by_op;
  for (const Json& kernel : findings["kernels"]) {
    if (kernel["is_known"] != of_known_ops) continue;
    std::string label = kernel["op"];
    if (kernel["device_type"] != findings["device_type"])
      label += " on " + kernel["device_type"].get<std::string>();
    Lines dtypes;
    for (const Json& constraint : kernel["constraints"]) dtypes.push_back(constraint["dtype"]);
    by_op[label].push_back(dtypes.empty() ? "any" : absl::StrJoin(dtypes, "/"));
  }
  Lines lines;
  lines.reserve(by_op.size());
  for (const auto& [op, variants] : by_op)
    lines.push_back(absl::StrCat(op, ": ", Joined(variants)));
  return lines;
}

void PrintText(const Json& findings) {
  PrintSection("File", {findings["file"].get<std::string>()});
  PrintSection("Entry points", {Joined(findings["entry_points"])});
  PrintSection("Needs", {Joined(findings["needed_libraries"])});
  PrintSection("Needs glibc", {findings["glibc"].get<std::string>()});
  PrintSection("Missing libraries", DescribeMissingLibraries(findings));
  PrintSection("Missing symbols", DemangleAll(findings["missing_symbols"]));
  PrintSection("Fatal if used", DemangleAll(findings["unknown_imports"]));
  PrintSection("Platform", DescribePlatform(findings));
  PrintSection("Device errors", findings["device_errors"]);
  PrintSection("Struct sizes", DescribeSizes(findings["struct_sizes"]));
  PrintSection("Null callbacks", findings["null_callbacks"]);
  PrintSection("Kernels", DescribeKernels(findings, /*of_known_ops=*/true));
  PrintSection("For unknown ops", DescribeKernels(findings, /*of_known_ops=*/false));
  PrintSection("Notes", findings["notes"]);
  PrintSection("It printed", Split(findings["output"]));
  PrintSection("Backtrace", Split(findings["backtrace"]));
  std::cout << '\n';
  PrintSection("In Tenon", DescribeVerdict(findings["tenon"]));
  PrintSection("In TensorFlow 2.19", DescribeVerdict(findings["tensorflow"]));
  PrintSection("In TensorFlow 2.22", DescribeVerdict(findings["tensorflow_2_22"]));
}

}  // namespace

ExitStatus Inspect(const InspectOptions& options) {
  const std::filesystem::path file = bundle::PluginFile(options.plugin);
  if (std::error_code error; !std::filesystem::exists(std::filesystem::status(file, error)))
    return Refuse(absl::StrCat("cannot inspect ", file.string(), ": ", error.message()));
  const Json findings = Examine(file, absl::Seconds(options.timeout));
  options.as_json ? PrintJson(findings) : PrintText(findings);
  return findings["tenon"]["loads"] ? kGood : kCheckFailed;
}

}  // namespace tenon::cli
