// Times both plugins beside the limits that they aim at. Usage: ./dev bench [GLOB]
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tenon/benchmarks/bandwidth.h"
#include "tenon/benchmarks/bare_dispatch.h"
#include "tenon/benchmarks/bare_loops.h"
#include "tenon/benchmarks/checkpoints.h"
#include "tenon/benchmarks/harness.h"
#include "tenon/benchmarks/sessions.h"
#include "tenon/benchmarks/workloads.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/op.h"
#include "tenon/host/plugin.h"
#include "tenon/host/variable.h"
#include "tenon/tools/heap_counter.h"

namespace tenon::benchmarks {
namespace {

// The files come from BUILD.
absl::StatusOr<Device*> Open(const char* variable) {
  TN_ASSIGN_OR_RETURN(Plugin * plugin, LoadPlugin(absl::NullSafeStringView(std::getenv(variable))));
  return plugin->device(0);
}

// The least that an add through the C ABI can do: the plain C plugin's kernel, called on a context
// that is made once. It takes no lock, checks no argument list and looks nothing up.
absl::StatusOr<Loop> MinimalCall(Device& plain_c) {
  TN_ASSIGN_OR_RETURN(const AnyTensor value, AnyTensor::Full(&plain_c, DType::kFloat, {16}, 0.125));
  TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::Create(plain_c, value));
  TN_ASSIGN_OR_RETURN(const Op op,
                      Op::Create("AssignAddVariableOp", plain_c, {{"dtype", DType::kFloat}}));
  return [=](int64_t count) {
    const AnyTensor* inputs[] = {&variable.handle(), &value};
    TF_OpKernelContext ctx = {op.kernel(), inputs};
    for (int64_t i = 0; i < count; ++i) ctx.kernel.definition->compute(ctx.kernel.state, &ctx);
    return ctx.status;
  };
}

struct Cell {
  std::string workload;
  std::string size;
  std::string column;
};

// Prints how many times longer one entry took than another, if both ran.
void PrintRatio(const Results& results, const char* what, const Cell& top, const Cell& bottom) {
  const auto seconds = [&](const Cell& cell) {
    for (const auto& [workload, size, timings, out_of_memory_columns] : results.rows) {
      if (workload == cell.workload && size == cell.size && timings.contains(cell.column))
        return timings.at(cell.column).seconds;
    }
    return 0.0;
  };
  if (seconds(top) > 0 && seconds(bottom) > 0)
    std::cout << absl::StreamFormat("%s: %.2fx\n", what, seconds(top) / seconds(bottom));
}

// Prints what 1,000 small adds cost besides time.
absl::Status PrintCounts(Device& device) {
  TN_ASSIGN_OR_RETURN(const AnyTensor value, AnyTensor::Full(&device, DType::kFloat, {16}, 0.125));
  TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::Create(device, value));
  TN_RETURN_IF_ERROR(variable.AssignAdd(value));
  TN_RETURN_IF_ERROR(device.Synchronize());
  const uint64_t submitted = device.stats().counters["submissions"];
  int64_t allocations = -HeapAllocations();
  for (int i = 0; i < 1000; ++i) TN_RETURN_IF_ERROR(variable.AssignAdd(value));
  allocations += HeapAllocations();
  TN_RETURN_IF_ERROR(device.Synchronize());
  std::cout << "1,000 adds of 16 elements on " << device.name() << ": " << allocations
            << " heap allocations, " << device.stats().counters["submissions"] - submitted
            << " submissions\n";
  return absl::OkStatus();
}

absl::Status Run(const std::string& pattern) {
  std::vector<Entry> entries;
  for (const char* plugin : {"CPU", "VULKAN"}) {
    TN_ASSIGN_OR_RETURN(Device * device, Open(plugin));
    std::cout << device->name() << "  " << device->hardware() << '\n';
    TN_RETURN_IF_ERROR(PrintCounts(*device));
    AddWorkloads(*device, entries);
    AddSessionWorkloads(*device, entries);
    AddCheckpointWorkloads(*device, entries);
  }
  AddGraphWorkloads(*entries.front().device, entries);
  AddBareLoops(*entries.front().device, entries);
  AddBareFiles(*entries.front().device, entries);
  TN_ASSIGN_OR_RETURN(Device * vulkan, Open("VULKAN"));
  AddBareDispatches(*vulkan, entries);
  TN_ASSIGN_OR_RETURN(Device * plain_c, Open("PLAIN_C"));
  entries.push_back({"add", "16", "C ABI call", plain_c, [=] { return MinimalCall(*plain_c); }});

  TN_ASSIGN_OR_RETURN(const Results results, Measure(entries, pattern, [](std::string_view) {}));
  std::cout << '\n' << FormatTable(results, kBareLoop);
  PrintRatio(results, "A 16-element add over a minimal call through the C ABI",
             {"add", "16", "EIGEN:0"}, {"add", "16", "C ABI call"});
  PrintRatio(results, "1,000 single Adam calls over the list form, on VULKAN:0",
             {"adam-each", "1000x256", "VULKAN:0"}, {"adam-list", "1000x256", "VULKAN:0"});
  for (const auto& [workload, size, timings, out_of_memory_columns] : results.rows) {
    const std::string what =
        absl::StrFormat("VULKAN:0 speed against a bare dispatch, %s/%s", workload, size);
    PrintRatio(results, what.c_str(), {workload, size, kBareDispatch},
               {workload, size, "VULKAN:0"});
  }
  std::cout << FormatBandwidth(results);
  return absl::OkStatus();
}

}  // namespace
}  // namespace tenon::benchmarks

int main(int argc, char** argv) {
  const absl::Status status = tenon::benchmarks::Run(argc > 1 ? argv[1] : "*");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
