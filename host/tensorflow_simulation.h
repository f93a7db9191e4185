// Loads a plugin in the way that TensorFlow does, to predict the result there. The plugin finds no
// TN_ table, TF_GetAllOpList gives it TensorFlow's ops, and every entry point but TFNPD_InitPlugin
// runs. The plugin stays loaded and is of no further use, so this needs a process of its own.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/inspection.h"

namespace tenon {

// What the plugin filled in before the host had enough, or found an error.
struct PlatformFacts {
  struct Size {
    std::string name;
    size_t declared;
    size_t expected;
  };

  absl::Status outcome;
  std::string name;
  std::string type;  // Empty without SE_InitPlugin.
  bool supports_unified_memory = false;
  std::vector<Size> struct_sizes;
  std::vector<std::string> null_callbacks;  // As in "SP_StreamExecutor.memset", optional ones too.
};

struct KernelProbeResult {
  absl::Status outcome;
  std::vector<std::string> defined_ops;  // Once for each definition.
  absl::Status parse_error;              // For the first definition that the host cannot parse.
};

struct DeviceProbeResult {
  absl::StatusOr<int> device_count = 0;
  std::vector<absl::Status> open_errors;
  std::vector<std::string_view> misaligned_callbacks;  // See FindMisaligned.
};

// Call the Initialize and Open methods once each, in order, on the thread that constructed it.
class TensorFlowSimulation {
 public:
  TensorFlowSimulation(const std::filesystem::path& file, std::set<std::string> tensorflow_ops);
  TensorFlowSimulation(const TensorFlowSimulation&) = delete;
  TensorFlowSimulation& operator=(const TensorFlowSimulation&) = delete;
  ~TensorFlowSimulation();

  // Runs the static initializers and SE_InitPlugin. Fails if the plugin does not link.
  absl::StatusOr<PlatformFacts> InitializePlatform();
  // Runs TF_InitKernel.
  KernelProbeResult InitializeKernels();
  // Runs TF_InitGraph and TF_InitProfiler, and checks what they fill in.
  absl::Status InitializeOptimizerAndProfiler();
  // Finds no devices if the platform's outcome was an error.
  DeviceProbeResult OpenDevices();

  // The structs that the plugin has so far written past the end of, by their sizes in `version`.
  std::vector<std::string_view> FindOverruns(TensorFlowVersion version) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon
