#include "tenon/testing/runner/worker.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/op.h"
#include "tenon/host/plugin.h"

namespace tenon::conformance {

// What crosses between the processes. It goes as CBOR, whose strings may hold any bytes.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, hardware, vendor, read_path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegisteredKernel, op, constraints, other_device_type,
                                   is_selectable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loaded, error, is_bad_input, device, uses_extension, kernels,
                                   has_required)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, standing, rule, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ran, outcome, is_device_lost)

namespace {

using Json = nlohmann::json;

constexpr size_t kMaxMessage = 16 << 10;

std::string Encode(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

// The host reads the dtypes for which the plugin has no kernel.
std::string DescribeReadPath(const Plugin& plugin, const Device& device) {
  constexpr char kKernel[] = "the plugin's ReadVariableOp kernel";
  constexpr char kMemcpy[] = "the host's memcpy_dtod";
  const std::vector<KernelInfo> kernels = plugin.kernels();
  std::vector<std::string_view> by_kernel;
  std::vector<std::string_view> by_memcpy;
  for (const DType dtype : kElementDTypes) {
    if (!CheckSupported("AssignVariableOp", device, dtype).ok()) continue;
    const bool has_kernel = std::ranges::any_of(kernels, [&](const KernelInfo& kernel) {
      return kernel.is_selectable && kernel.op == "ReadVariableOp" &&
             (kernel.constraints.empty() || kernel.constraints[0].second == dtype);
    });
    (has_kernel ? by_kernel : by_memcpy).push_back(NameOf(dtype));
  }
  if (by_kernel.empty()) return kMemcpy;
  if (by_memcpy.empty()) return kKernel;
  return absl::StrCat(kKernel, ", and for ", absl::StrJoin(by_memcpy, ", "), " ", kMemcpy);
}

}  // namespace

OrDeath<Loaded> Worker::Load() {
  const Options& options = plan_.options;
  if (!options.in_process) {
    process_.reset();
    auto process = Subprocess::Start([this](std::string_view request) { return Answer(request); },
                                     absl::Seconds(options.timeout.value_or(
                                         options.large ? kDefaultLargeTimeout : kDefaultTimeout)));
    if (!process.ok()) return Loaded{.error = std::string(process.status().message())};
    process_ = *std::move(process);
  }
  return Ask<Loaded>(Encode(kLoadStep));
}

OrDeath<Ran> Worker::Run(const Case& test, Profile profile) {
  const auto index = &test - plan_.selection.cases().data();
  return Ask<Ran>(Encode({{"case", index}, {"profile", profile}}));
}

std::optional<Death> Worker::Finish() {
  return process_ != nullptr ? process_->Finish() : std::nullopt;
}

template <class Reply>
OrDeath<Reply> Worker::Ask(std::string_view request) {
  OrDeath<std::string> reply = process_ != nullptr ? process_->Call(request) : Answer(request);
  if (Death* death = std::get_if<Death>(&reply)) return std::move(*death);
  try {
    return Json::from_cbor(std::get<std::string>(reply)).get<Reply>();
  } catch (const Json::exception&) {
    process_.reset();
    return Death{"overwrote the runner's memory"};
  }
}

std::string Worker::Answer(std::string_view request) {
  const Json json = Json::from_cbor(request);
  if (json == kLoadStep) return Encode(LoadHere());
  const Case& test = plan_.selection.cases()[json.at("case").get<size_t>()];
  Outcome outcome = RunCase(test, *device_, json.at("profile").get<Profile>(), plan_.options.seed);
  outcome.message.resize(std::min(outcome.message.size(), kMaxMessage));
  return Encode(Ran{std::move(outcome), test.scope.loses_device || !device_->Synchronize().ok()});
}

// The one place where the runner loads a plugin.
Loaded Worker::LoadHere() {
  if (const absl::Status status = PrepareProcess(); !status.ok())
    return {.error = std::string(status.message())};
  const absl::StatusOr<Plugin*> plugin = LoadPlugin(plugin_);
  if (!plugin.ok()) return {.error = std::string(plugin.status().message()), .is_bad_input = true};

  const int ordinal = plan_.options.device;
  const absl::StatusOr<Device*> device = (*plugin)->device(ordinal);
  if (!device.ok()) {
    return {.error = std::string(device.status().message()),
            .is_bad_input = (*plugin)->device_type().empty() ||
                            (ordinal > 0 && ordinal >= (*plugin)->device_count())};
  }
  device_ = *device;

  Loaded loaded = {.device = {device_->name(), device_->hardware(), device_->vendor(),
                              DescribeReadPath(**plugin, *device_)},
                   .uses_extension = (*plugin)->uses_extension()};
  for (const KernelInfo& kernel : (*plugin)->kernels()) {
    loaded.kernels.push_back({kernel.op, kernel.constraints,
                              kernel.device_type == device_->type() ? "" : kernel.device_type,
                              kernel.is_selectable});
  }
  executed_kernels_.StartRecording(loaded.kernels);
  for (const Requirement& required : plan_.requirements)
    loaded.has_required.push_back(CheckSupported(required.op, *device_, required.dtype).ok());
  return loaded;
}

}  // namespace tenon::conformance
