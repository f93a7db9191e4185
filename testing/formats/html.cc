#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/files.h"

namespace tenon::conformance {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tenon conformance</title>
<style>
:root { color-scheme: light dark; --line: #8884; --faint: #8881; --dim: #777e87; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1rem; color: var(--dim); }
h2 { margin: 1.5rem 0 0; overflow-wrap: anywhere; }
h2 span { font-size: .9rem; padding: .2rem .7rem; border-radius: 1rem; vertical-align: middle; }
section + section { border-top: 1px solid var(--line); margin-top: 2rem; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem; }
dt { color: var(--dim); }
dd { margin: 0; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-size: 13px; }
th, td { border: 1px solid var(--line); padding: .1rem .35rem; text-align: center; }
th { font-weight: 500; }
thead th { position: sticky; top: 0; background: Canvas; font-size: 12px; min-width: 2.2rem; }
tbody th { text-align: left; }
td a { display: block; color: inherit; text-decoration: none; }
.key span { padding: 0 .5rem; margin: 0 .3rem 0 1rem; border: 1px solid var(--line); }
.key span:first-child { margin-left: 0; }
.unsupported { color: var(--dim); background: var(--faint); }
.memory { background: #a475f940; }
.passed { background: #2da44e40; }
.known { background: #d4a72c60; }
.skipped { background: #5b8def40; }
.failed { background: #cf222e; color: white; font-weight: 600; }
details { border-top: 1px solid var(--line); padding: .4rem 0; }
summary { cursor: pointer; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
summary span { color: var(--dim); margin-left: .7rem; }
details[open] summary span { display: none; }
details:has(:target) summary { background: #d4a72c60; }
details div { margin-left: 1rem; scroll-margin-top: 4rem; }
h4 { margin: .6rem 0 .1rem; font-size: 13px; font-weight: 500; color: var(--dim); }
pre { margin: 0; padding: .5rem .7rem; background: var(--faint); font-size: 13px; }
pre, details p { white-space: pre-wrap; overflow-wrap: anywhere; }
details p { margin: .3rem 0; }
</style>
<h1>Tenon conformance</h1>
)";

// By Standing.
constexpr struct {
  std::string_view style;
  std::string_view mark;
} kLooks[] = {{"unsupported", "–"}, {"memory", "M"},  {"passed", "✓"}, {"unsupported", "–"},
              {"known", "!"},       {"skipped", "?"}, {"failed", "✗"}};

constexpr int kOpenFailures = 3;

const auto& LookOf(Standing standing) { return kLooks[static_cast<int>(standing)]; }

// One plugin's part of the page.
class Section {
 public:
  Section(const Report& report, int number) : report_(report), number_(number) {}

  std::string Format() && {
    html_ = "<section>\n";
    AddOverview();
    AddTable();
    AddFailures("Failures", Standing::kFailed);
    AddFailures("Known failures", Standing::kKnownFailure);
    AddList("Listed as known failures, but passed", report_.unexpected_passes);
    AddList("Listed as known failures, but matching no case", report_.unmatched_entries);
    AddOutOfMemoryCases();
    AddUntestedKernels();
    return std::move(html_) + "</section>\n";
  }

 private:
  void AddOverview() {
    const Standing overall = report_.IsGood() ? Standing::kPassed : Standing::kFailed;
    absl::StrAppendFormat(&html_, "<h2>%s <span class=\"%s\">%s</span></h2>\n<dl>\n",
                          Markup(report_.plugin), LookOf(overall).style, NameOf(overall));
    const auto add = [&](std::string_view term, std::string_view text) {
      if (!text.empty()) absl::StrAppend(&html_, "<dt>", term, "<dd>", Markup(text), "\n");
    };
    add("Cases", DescribeTotals(report_));
    const auto skipped = std::ranges::find(report_.results, Standing::kNotRun, &Result::standing);
    if (skipped != report_.results.end()) add("Ended early", skipped->message);
    if (report_.kernels.registered_count > 0) add("Kernels", DescribeCoverage(report_.kernels));
    add("Device", report_.device.name);
    add("Hardware", report_.device.hardware);
    add("Vendor", report_.device.vendor);
    add("Profile", NameOf(report_.profile));
    add("Read path", report_.device.read_path);
    add("Seed", absl::StrCat(report_.seed));
    html_ += "</dl>\n";
  }

  void AddTable() {
    const Table table = report_.Tabulate();
    if (table.empty()) return;
    html_ += "<h3>Ops by dtype</h3>\n<p class=\"key\">";
    for (const Standing standing :
         {Standing::kPassed, Standing::kFailed, Standing::kKnownFailure, Standing::kNotRun,
          Standing::kOutOfMemory, Standing::kUnsupported}) {
      absl::StrAppendFormat(&html_, "<span class=\"%s\">%s</span>%s", LookOf(standing).style,
                            LookOf(standing).mark, NameOf(standing));
    }
    html_ += "<span>&nbsp;</span>no case</p>\n<table>\n<thead><tr><th>";
    for (const DType dtype : kElementDTypes) absl::StrAppend(&html_, "<th>", NameOf(dtype));
    html_ += "\n<tbody>\n";
    std::vector<std::string> absent;
    for (const auto& row : table) {
      if (IsAbsent(row)) {
        absent.push_back(row.first);
        continue;
      }
      absl::StrAppend(&html_, "<tr><th>", Markup(row.first));
      for (const DType dtype : kElementDTypes) {
        const auto cell = row.second.find(dtype);
        html_ += cell == row.second.end() ? "<td>" : Cell(row.first, dtype, cell->second);
      }
      html_ += '\n';
    }
    html_ += "</table>\n";
    if (absent.empty()) return;
    absl::StrAppendFormat(&html_, "<details><summary>Ops with no supported dtype: %d</summary>%s",
                          absent.size(), Items(absent) + "</details>\n");
  }

  // The cell of a failure links to it.
  std::string Cell(std::string_view op, DType dtype, Standing standing) const {
    const Result& first = *std::ranges::find_if(report_.results, [&](const Result& result) {
      return result.dtype == dtype && result.standing == standing && result.op == op;
    });
    const auto& [style, mark] = LookOf(standing);
    return absl::StrFormat(R"(<td class="%s" title="%s %s: %s">%s)", style, Markup(op),
                           NameOf(dtype), NameOf(standing),
                           first.is_failure()
                               ? absl::StrFormat(R"(<a href="#%s">%s</a>)", Anchor(first), mark)
                               : std::string(mark));
  }

  void AddFailures(std::string_view title, Standing standing) {
    if (report_.Count(standing) == 0) return;
    absl::StrAppend(&html_, "<h3>", title, "</h3>\n");
    const auto add = [&](std::string_view label, std::string_view text) {
      if (!text.empty())
        absl::StrAppend(&html_, "<h4>", label, "</h4><pre>", Markup(text), "</pre>");
    };
    int count = 0;
    for (const Result& result : report_.results) {
      if (result.standing != standing) continue;
      const std::string message = Markup(DescribeFailure(result.rule, result.message));
      absl::StrAppendFormat(
          &html_, R"(<details%s><summary><b>%s</b><span>%s</span></summary><div id="%s"><p>%s</p>)",
          ++count <= kOpenFailures ? " open" : "", Markup(result.name), message, Anchor(result),
          message);
      add("Backtrace", result.backtrace);
      add("The plugin printed", result.output);
      add("To repeat", result.command);
      html_ += "</div></details>\n";
    }
  }

  void AddOutOfMemoryCases() {
    std::vector<std::string> items;
    for (const Result& result : report_.results) {
      if (result.standing == Standing::kOutOfMemory)
        items.push_back(absl::StrCat(result.name, ": ", result.message));
    }
    AddList("Cases that do not fit in the device's memory", items);
  }

  void AddUntestedKernels() {
    std::vector<std::string> items(report_.kernels.untested.size());
    std::ranges::transform(report_.kernels.untested, items.begin(), DescribeKernel);
    AddList("Untested kernels", items);
  }

  void AddList(std::string_view title, std::span<const std::string> items) {
    if (!items.empty()) absl::StrAppend(&html_, "<h3>", title, "</h3>\n", Items(items));
  }

  static std::string Items(std::span<const std::string> items) {
    std::string html = "<ul>\n";
    for (const std::string& item : items) absl::StrAppend(&html, "<li>", Markup(item), "\n");
    return html + "</ul>\n";
  }

  std::string Anchor(const Result& result) const {
    return absl::StrCat(number_, "/", Markup(result.name));
  }

  const Report& report_;
  const int number_;
  std::string html_;
};

}  // namespace

std::string FormatHtml(std::span<const Report> reports) {
  std::string html(kHead);
  int number = 0;
  for (const Report& report : reports) html += Section(report, ++number).Format();
  return html + "</html>\n";
}

}  // namespace tenon::conformance
