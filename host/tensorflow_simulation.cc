#include "tenon/host/tensorflow_simulation.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/linker.h"
#include "tenon/host/internal/optional_modules.h"
#include "tenon/host/internal/overruns.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon {
namespace {

// The callbacks of each struct, in the order in which they follow `struct_size` and `ext`.
// clang-format off
constexpr std::string_view kPlatformCallbacks[] = {
    "get_device_count", "create_device", "destroy_device", "create_device_fns",
    "destroy_device_fns", "create_stream_executor", "destroy_stream_executor", "create_timer_fns",
    "destroy_timer_fns"};
constexpr std::string_view kExecutorCallbacks[] = {
    "allocate", "deallocate", "host_memory_allocate", "host_memory_deallocate",
    "unified_memory_allocate", "unified_memory_deallocate", "get_allocator_stats",
    "device_memory_usage", "create_stream", "destroy_stream", "create_stream_dependency",
    "get_stream_status", "create_event", "destroy_event", "get_event_status", "record_event",
    "wait_for_event", "create_timer", "destroy_timer", "start_timer", "stop_timer", "memcpy_dtoh",
    "memcpy_htod", "memcpy_dtod", "sync_memcpy_dtoh", "sync_memcpy_htod", "sync_memcpy_dtod",
    "block_host_for_event", "block_host_until_done", "synchronize_all_activity", "mem_zero",
    "memset", "memset32", "host_callback"};
// clang-format on

// Leaves out a struct with no callback at all: the plugin was not asked to fill it.
template <class Struct, size_t kCount>
void Describe(std::string_view name, const Struct& filled,
              const std::string_view (&callbacks)[kCount], PlatformFacts& facts) {
  struct Slots {
    size_t struct_size;
    void* ext;
    void* callbacks[kCount];
  };
  const auto slots = std::bit_cast<Slots>(filled);
  if (std::ranges::count(slots.callbacks, nullptr) == kCount) return;
  facts.struct_sizes.push_back({std::string(name), slots.struct_size, sizeof slots});
  for (size_t i = 0; i < kCount; ++i) {
    if (slots.callbacks[i] == nullptr)
      facts.null_callbacks.push_back(absl::StrCat(name, ".", callbacks[i]));
  }
}

}  // namespace

struct TensorFlowSimulation::State {
  State(std::filesystem::path plugin_file, std::set<std::string> tensorflow_ops)
      : file(std::move(plugin_file)), registration(file, platform, std::move(tensorflow_ops)) {}

  const std::filesystem::path file;
  internal::Platform& platform = *new internal::Platform;  // The plugin may keep pointers into it.
  internal::Registration registration;
  void* image = nullptr;
  bool has_valid_platform = false;
  bool has_device_overrun = false;
};

TensorFlowSimulation::TensorFlowSimulation(const std::filesystem::path& file,
                                           std::set<std::string> tensorflow_ops)
    : state_(std::make_unique<State>(file, std::move(tensorflow_ops))) {}

TensorFlowSimulation::~TensorFlowSimulation() = default;

absl::StatusOr<PlatformFacts> TensorFlowSimulation::InitializePlatform() {
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(state_->file, error);
  if (error) return absl::Status(absl::ErrnoToStatusCode(error.value()), error.message());
  TN_ASSIGN_OR_RETURN(state_->image, internal::LinkPlugin(file));
  const auto init_plugin =
      reinterpret_cast<decltype(&SE_InitPlugin)>(dlsym(state_->image, "SE_InitPlugin"));
  if (init_plugin == nullptr) return PlatformFacts();

  internal::Platform& platform = state_->platform;
  PlatformFacts facts = {.outcome = platform.Initialize(init_plugin)};
  state_->has_valid_platform = facts.outcome.ok();
  facts.name = absl::NullSafeStringView(platform.platform.name);
  facts.type = absl::NullSafeStringView(platform.platform.type);
  facts.supports_unified_memory = platform.platform.supports_unified_memory != 0;
  facts.struct_sizes = {{"SP_Platform", platform.platform.struct_size, SP_PLATFORM_STRUCT_SIZE}};
  Describe<SP_PlatformFns>("SP_PlatformFns", platform.functions, kPlatformCallbacks, facts);
  Describe<SP_StreamExecutor>("SP_StreamExecutor", platform.executor, kExecutorCallbacks, facts);
  return facts;
}

KernelProbeResult TensorFlowSimulation::InitializeKernels() {
  KernelProbeResult facts;
  if (void* function = dlsym(state_->image, "TF_InitKernel")) {
    facts.outcome = internal::CallEntryPoint("TF_InitKernel", [function] {
      reinterpret_cast<decltype(&TF_InitKernel)>(function)();
      return absl::OkStatus();
    });
  }
  const internal::Registration& registration = state_->registration;
  facts.defined_ops.assign(registration.op_names().begin(), registration.op_names().end());
  facts.parse_error = registration.first_error();
  return facts;
}

absl::Status TensorFlowSimulation::InitializeOptimizerAndProfiler() {
  TN_RETURN_IF_ERROR(internal::InitializeGraphOptimizer(state_->image));
  return internal::InitializeProfiler(state_->image);
}

DeviceProbeResult TensorFlowSimulation::OpenDevices() {
  if (!state_->has_valid_platform) return {};
  DeviceProbeResult facts = {.device_count = state_->platform.CountDevices()};
  for (int ordinal = 0; ordinal < facts.device_count.value_or(0); ++ordinal) {
    const absl::Status status = internal::CallEntryPoint("create_device", [&]() -> absl::Status {
      TN_ASSIGN_OR_RETURN(auto driver, internal::DeviceDriver::Open(state_->platform, ordinal));
      const Device& device = *new Device(std::move(driver));  // Devices are never closed.
      if (device.driver().handle().IsOverrun()) state_->has_device_overrun = true;
      if (facts.misaligned_callbacks.empty()) facts.misaligned_callbacks = FindMisaligned(device);
      return absl::OkStatus();
    });
    if (!status.ok()) facts.open_errors.push_back(status);
    if (status.GetPayload(internal::kTrapPayload).has_value()) break;
  }
  return facts;
}

std::vector<std::string_view> TensorFlowSimulation::FindOverruns(TensorFlowVersion version) const {
  std::vector<std::string_view> structs = internal::FindPlatformOverruns(state_->platform, version);
  if (state_->has_device_overrun) structs.emplace_back("SP_Device");
  return structs;
}

}  // namespace tenon
