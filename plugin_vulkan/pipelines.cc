#include "tenon/plugin_vulkan/pipelines.h"

#include <array>
#include <vector>

#include "tenon/kernel_api/exit_hook.h"
#include "tenon/plugin_vulkan/adapter.h"
#include "tenon/plugin_vulkan/float_controls.h"

namespace tenon::vulkan {

plugin::Result<vk::Pipeline> Pipelines::Get(const Routine& routine, Variant variant) {
  const auto [dtype, code] = routine.shader;
  const Key key = {code.data(), routine.rule, variant};
  const std::lock_guard lock(mutex_);
  if (closed_)
    return plugin::Error(TF_CANCELLED, "the process is exiting, and runs no more shaders");
  if (const auto found = pipelines_.find(key); found != pipelines_.end()) return *found->second;

  if (code.empty()) {
    return plugin::Error(TF_UNIMPLEMENTED, "the rule's shaders were not compiled for ", dtype);
  }
  TN_RETURN_IF_ERROR(CheckComputes(gpu_.adapter(), dtype));
  plugin::ExitHook::WatchThisThread();
  TN_RETURN_IF_ERROR(Attempt([&] {
    pipelines_.emplace(key, Create(routine, variant));
    return plugin::Status();
  }));
  return *pipelines_.at(key);
}

void Pipelines::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

vk::raii::Pipeline Pipelines::Create(const Routine& routine, Variant variant) const {
  const std::vector<uint32_t> code = WithFloatControls(
      routine.shader.code, FloatControlsFor(gpu_.adapter(), routine.shader.dtype));
  const vk::raii::ShaderModule module =
      gpu_.device().createShaderModule(vk::ShaderModuleCreateInfo().setCode(code));

  // In the order of their ids in shaders/interface.glsl.
  const std::array<uint32_t, 5> constants = {
      static_cast<uint32_t>(variant.form), variant.aligned, variant.whole_words,
      static_cast<uint32_t>(routine.rule), static_cast<uint32_t>(routine.slots)};
  std::array<vk::SpecializationMapEntry, constants.size()> entries;
  for (uint32_t id = 0; id < entries.size(); ++id) {
    entries[id] = vk::SpecializationMapEntry{.constantID = id, .offset = id * 4, .size = 4};
  }
  const auto specialization =
      vk::SpecializationInfo().setMapEntries(entries).setData<uint32_t>(constants);

  return gpu_.device().createComputePipeline(nullptr,
                                             {.stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                        .module = module,
                                                        .pName = "main",
                                                        .pSpecializationInfo = &specialization},
                                              .layout = gpu_.pipeline_layout()});
}

}  // namespace tenon::vulkan
