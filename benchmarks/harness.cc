#include "tenon/benchmarks/harness.h"

#include <benchmark/benchmark.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::benchmarks {
namespace {

constexpr int kRounds = 7;
constexpr double kSecondsPerRound = 0.05;

struct Rival {
  const Entry* entry;
  Loop loop;
  std::vector<double> seconds;
  bool is_out_of_memory = false;
};

class Collector : public benchmark::BenchmarkReporter {
 public:
  explicit Collector(std::vector<Rival>& rivals) : rivals_(rivals) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs)
      rivals_[run.family_index].seconds.push_back(run.real_accumulated_time /
                                                  static_cast<double>(run.iterations));
  }

 private:
  std::vector<Rival>& rivals_;
};

// Running out of memory is not an error: it marks `rival`, whose times then do not count.
absl::Status RunAndWait(Rival& rival, int64_t count) {
  if (rival.is_out_of_memory) return absl::OkStatus();
  const absl::Status status = rival.loop(count);
  rival.is_out_of_memory = absl::IsResourceExhausted(status);
  if (!rival.is_out_of_memory) TN_RETURN_IF_ERROR(status);
  return rival.entry->device->Synchronize();
}

absl::Status TimeRivals(std::vector<Rival>& rivals) {
  absl::Status status;
  for (Rival& rival : rivals) {
    status.Update(RunAndWait(rival, 3));  // Rivals made since may have taken its cached memory.
    const auto body = [&](benchmark::State& state) {
      while (state.KeepRunningBatch(state.max_iterations))
        status.Update(RunAndWait(rival, state.max_iterations));
    };
    benchmark::RegisterBenchmark(rival.entry->column, body)
        ->UseRealTime()
        ->MinTime(kSecondsPerRound);
  }
  Collector collector(rivals);
  for (int round = 0; round < kRounds && status.ok(); ++round)
    benchmark::RunSpecifiedBenchmarks(&collector, "all");
  benchmark::ClearRegisteredBenchmarks();
  return status;
}

absl::Status MeasureRow(std::span<const Entry> entries, Results::Row& row) {
  std::vector<Rival> rivals;
  for (const Entry& entry : entries) {
    if (entry.workload != row.workload || entry.size != row.size) continue;
    Rival rival = {&entry};
    const auto warm_up = [&] {
      TN_ASSIGN_OR_RETURN(rival.loop, entry.prepare());
      return RunAndWait(rival, 1);
    };
    const absl::Status status = warm_up();
    if (absl::IsUnimplemented(status)) continue;
    if (absl::IsResourceExhausted(status) || rival.is_out_of_memory) {
      row.out_of_memory_columns.insert(entry.column);
      continue;
    }
    TN_RETURN_IF_ERROR(status);
    rivals.push_back(std::move(rival));
  }
  if (!rivals.empty()) TN_RETURN_IF_ERROR(TimeRivals(rivals));
  for (Rival& rival : rivals) {
    if (rival.is_out_of_memory) {
      row.out_of_memory_columns.insert(rival.entry->column);
      continue;
    }
    std::ranges::sort(rival.seconds);
    const double median = rival.seconds[rival.seconds.size() / 2];
    const Timing timing = {median, (rival.seconds.back() - rival.seconds.front()) / 2 / median};
    Timing& best = row.timings.try_emplace(rival.entry->column, timing).first->second;
    if (median < best.seconds) best = timing;
  }
  return absl::OkStatus();
}

std::string FormatTiming(const Timing& timing) {
  double amount = timing.seconds * 1e9;
  const char* unit = "ns";
  for (const char* larger : {"us", "ms", "s"}) {
    if (amount < 999.5) break;
    amount /= 1000;
    unit = larger;
  }
  return absl::StrFormat("%.3g %s ~%2.0f%%", amount, unit, 100 * timing.spread);
}

std::string FormatCell(const Results::Row& row, const std::string& column) {
  if (row.timings.contains(column)) return FormatTiming(row.timings.at(column));
  return row.out_of_memory_columns.contains(column) ? "out of memory" : "";
}

}  // namespace

absl::StatusOr<Results> Measure(const std::vector<Entry>& entries, const std::string& pattern,
                                const std::function<void(std::string_view)>& show_progress) {
  Results results;
  std::vector<std::string> seen;
  for (const Entry& entry : entries) {
    const std::string name = absl::StrCat(entry.workload, "/", entry.size);
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) != 0) continue;
    if (!absl::c_contains(results.columns, entry.column)) results.columns.push_back(entry.column);
    if (absl::c_contains(seen, name)) continue;
    seen.push_back(name);
    show_progress(name);
    Results::Row row = {entry.workload, entry.size};
    TN_RETURN_IF_ERROR(MeasureRow(entries, row));
    for (const Entry& other : entries) other.device->ReleaseCachedMemory();
    if (!row.timings.empty() || !row.out_of_memory_columns.empty())
      results.rows.push_back(std::move(row));
  }
  if (seen.empty()) return absl::NotFoundError(absl::StrCat("no workload matches '", pattern, "'"));
  return results;
}

std::string FormatTable(const Results& results, const std::string& baseline) {
  std::string text = absl::StrFormat("%-18s %9s", "workload", "size");
  for (const std::string& column : results.columns) absl::StrAppendFormat(&text, " %14s", column);
  if (absl::c_contains(results.columns, baseline))
    absl::StrAppend(&text, "  ", results.columns.front(), " speed");
  for (const Results::Row& row : results.rows) {
    const std::map<std::string, Timing>& timings = row.timings;
    absl::StrAppendFormat(&text, "\n%-18s %9s", row.workload, row.size);
    for (const std::string& column : results.columns)
      absl::StrAppendFormat(&text, " %14s", FormatCell(row, column));
    if (timings.contains(baseline) && timings.contains(results.columns.front())) {
      absl::StrAppendFormat(
          &text, "  %.2fx",
          timings.at(baseline).seconds / timings.at(results.columns.front()).seconds);
    }
    absl::StripTrailingAsciiWhitespace(&text);
  }
  return absl::StrCat(
      text, "\n\nMedians of ", kRounds,
      " interleaved rounds, ~ half their range. Times include waiting for the device.\n");
}

}  // namespace tenon::benchmarks
