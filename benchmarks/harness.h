// Times workloads side by side, in interleaved rounds, so that their ratios can be trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/device.h"

namespace tenon::benchmarks {

// Does the work `count` times.
using Loop = std::function<absl::Status(int64_t count)>;

template <class Step>
Loop Repeat(const Step& step) {
  return [step](int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      if (absl::Status status = step(); !status.ok()) return status;
    }
    return absl::OkStatus();
  };
}

struct Entry {
  std::string workload;
  std::string size;
  std::string column;  // Entries that share all three are rivals, and the fastest counts.
  Device* device;      // Each timing ends by waiting for it.
  // Makes the data. UNIMPLEMENTED leaves the entry out. RESOURCE_EXHAUSTED, here or from the loop,
  // marks it as out of memory.
  std::function<absl::StatusOr<Loop>()> prepare;
};

struct Timing {
  double seconds;  // For doing the work once: the median of the rounds.
  double spread;   // Half the range of the rounds, as a fraction of that.
};

struct Results {
  struct Row {
    std::string workload;
    std::string size;
    std::map<std::string, Timing> timings;
    std::set<std::string> out_of_memory_columns;
  };

  std::vector<std::string> columns;
  std::vector<Row> rows;
};

// Times the entries whose "workload/size" matches a shell pattern. NOT_FOUND if none does.
absl::StatusOr<Results> Measure(const std::vector<Entry>& entries, const std::string& pattern,
                                const std::function<void(std::string_view)>& show_progress);

// If there is a column named `baseline`, it adds the first column's speed as a multiple of that.
std::string FormatTable(const Results& results, const std::string& baseline = "");

}  // namespace tenon::benchmarks
