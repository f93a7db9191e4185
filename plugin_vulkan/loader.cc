#include "tenon/plugin_vulkan/loader.h"

#include <dlfcn.h>

#include <cstdlib>

namespace tenon::vulkan {
namespace {

// TensorFlow exports a private copy of zstd, whose functions then mix with those of the shared
// library. Mesa's drivers crash when they read their shader cache through that mixture.
void AvoidTensorFlowsZstd() {
  void* tensorflow = dlopen("libtensorflow_framework.so.2", RTLD_LAZY | RTLD_NOLOAD);
  if (tensorflow != nullptr && dlsym(tensorflow, "ZSTD_decompressDCtx") != nullptr) {
    setenv("MESA_SHADER_CACHE_DISABLE", "true", /*overwrite=*/0);
  }
}

}  // namespace

plugin::Result<EntryPoint> OpenLoader(const char* library) {
  AvoidTensorFlowsZstd();
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* entry_point = handle != nullptr ? dlsym(handle, "vkGetInstanceProcAddr") : nullptr;
  if (entry_point == nullptr) {
    return plugin::Error(TF_UNAVAILABLE, "there is no Vulkan loader: ", dlerror());
  }
  return reinterpret_cast<EntryPoint>(entry_point);
}

}  // namespace tenon::vulkan
