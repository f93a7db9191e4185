#include <algorithm>
#include <nlohmann/json.hpp>

#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/files.h"

namespace tenon::conformance {
namespace {

using Json = nlohmann::ordered_json;

Json ToJson(const std::vector<std::string>& items) {
  Json json = Json::array();
  for (const std::string& item : items) json.push_back(Printable(item));
  return json;
}

Json ToJson(const Result& result) {
  Json json = {
      {"name", result.name}, {"status", NameOf(result.standing)}, {"seconds", result.seconds}};
  const auto add = [&](const char* key, std::string_view text) {
    if (!text.empty()) json[key] = PrintableLines(text);
  };
  add("op", result.op);
  if (!result.op.empty()) add("dtype", NameOf(result.dtype));
  if (result.rule != Rule::kNone) json["rule"] = result.rule;
  add("message", result.message);
  add("backtrace", result.backtrace);
  add("output", result.output);
  add("command", result.command);
  return json;
}

Json ToJson(const std::vector<RegisteredKernel>& kernels) {
  Json json = Json::array();
  for (const RegisteredKernel& kernel : kernels) {
    Json constraints = Json::object();
    for (const auto& [attribute, dtype] : kernel.constraints)
      constraints[Printable(attribute)] = NameOf(dtype);
    json.push_back({{"op", Printable(kernel.op)}, {"constraints", std::move(constraints)}});
    if (!kernel.other_device_type.empty())
      json.back()["device_type"] = Printable(kernel.other_device_type);
  }
  return json;
}

Json ToJson(const Report& report) {
  Json totals;
  for (const Standing standing :
       {Standing::kPassed, Standing::kFailed, Standing::kUnsupported, Standing::kOutOfMemory,
        Standing::kKnownFailure, Standing::kNotRun})
    totals[NameOf(standing)] = report.Count(standing);
  Json cases = Json::array();
  for (const Result& result : report.results) cases.push_back(ToJson(result));
  return {{"plugin", Printable(report.plugin)},
          {"good", report.IsGood()},
          {"device", Printable(report.device.name)},
          {"hardware", Printable(report.device.hardware)},
          {"vendor", Printable(report.device.vendor)},
          {"profile", NameOf(report.profile)},
          {"read_path", report.device.read_path},
          {"seed", report.seed},
          {"totals", std::move(totals)},
          {"registered_kernel_count", report.kernels.registered_count},
          {"tested_kernel_count", report.kernels.tested_count},
          {"untested_kernels", ToJson(report.kernels.untested)},
          {"untested_ops", ToJson(report.untested_ops)},
          {"unexpected_passes", ToJson(report.unexpected_passes)},
          {"unmatched_entries", ToJson(report.unmatched_entries)},
          {"cases", std::move(cases)}};
}

}  // namespace

std::string FormatJson(std::span<const Report> reports) {
  Json json = {{"good", std::ranges::all_of(reports, &Report::IsGood)}, {"runs", Json::array()}};
  for (const Report& report : reports) json["runs"].push_back(ToJson(report));
  return json.dump(2) + '\n';
}

}  // namespace tenon::conformance
