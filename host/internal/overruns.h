// Finds writes past the end of the structs that a version of TensorFlow gives a plugin to fill.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "tenon/host/inspection.h"
#include "tenon/host/internal/platform.h"

namespace tenon::internal {

// TensorFlow 2.22 appends create_stream_with_options to SP_StreamExecutor.
inline constexpr size_t kExecutorGrowthIn2_22 = sizeof(void (*)());

// The version whose headers the plugin was built with.
inline TensorFlowVersion GetTargetVersion(const Platform& platform) {
  return platform.executor.struct_size >= SP_STREAMEXECUTOR_STRUCT_SIZE + kExecutorGrowthIn2_22
             ? TensorFlowVersion::k2_22
             : TensorFlowVersion::k2_19;
}

// Returns the names of the structs.
inline std::vector<std::string_view> FindPlatformOverruns(const Platform& platform,
                                                          TensorFlowVersion version) {
  std::vector<std::string_view> names;
  if (platform.platform.IsOverrun()) names.emplace_back("SP_Platform");
  if (platform.functions.IsOverrun()) names.emplace_back("SP_PlatformFns");
  if (platform.device_functions.IsOverrun()) names.emplace_back("SP_DeviceFns");
  if (platform.executor.IsOverrun(version == TensorFlowVersion::k2_22 ? kExecutorGrowthIn2_22 : 0))
    names.emplace_back("SP_StreamExecutor");
  return names;
}

}  // namespace tenon::internal
