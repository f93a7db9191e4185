#include "tenon/host/inspection.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "tenon/host/internal/dependencies.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/link_plan.h"
#include "tenon/host/internal/linker.h"
#include "tenon/host/internal/overruns.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

std::string NewestGlibc(std::span<const std::string> versions) {
  std::string newest;
  for (std::string_view version : versions) {
    if (absl::ConsumePrefix(&version, "GLIBC_") && absl::ascii_isdigit(*version.data()) &&
        strverscmp(std::string(version).c_str(), newest.c_str()) > 0)
      newest = version;
  }
  return newest;
}

bool IsAligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kRegionAlignment == 0;
}

}  // namespace

absl::StatusOr<Linkage> ReadLinkage(const fs::path& file) {
  std::error_code error;
  const fs::path canonical = fs::canonical(file, error);
  if (error) return absl::Status(absl::ErrnoToStatusCode(error.value()), error.message());
  TN_ASSIGN_OR_RETURN(const auto dependencies, internal::ResolveDependencies(canonical));
  const internal::ElfFile& elf = dependencies.new_libraries.front().elf;
  Linkage linkage = {.libraries = elf.needed,
                     .glibc = NewestGlibc(elf.versions),
                     .imports = internal::MakeLinkPlan(dependencies).imports};
  for (const std::string_view name :
       {"SE_InitPlugin", "TF_InitKernel", "TF_InitGraph", "TF_InitProfiler", "TFNPD_InitPlugin"}) {
    // dlsym also searches a library's dependencies.
    const auto exports_name = [name](const internal::Dependencies::Library& library) {
      return std::ranges::count(library.elf.exports, name, &internal::ElfFile::Symbol::name) > 0;
    };
    if (std::ranges::any_of(dependencies.new_libraries, exports_name))
      linkage.entry_points.emplace_back(name);
  }
  return linkage;
}

std::vector<Imports> ListDlopenImports() { return internal::GetDlopenImports(); }
const char* GetFatalSymbolUse() { return internal::GetFatalTrapMessage(); }
std::string DemangleSymbol(const std::string& symbol) { return internal::Demangle(symbol); }

std::vector<std::string_view> FindOverruns(const Device& device) {
  const internal::Platform& platform = device.driver().platform();
  std::vector<std::string_view> structs =
      internal::FindPlatformOverruns(platform, internal::GetTargetVersion(platform));
  if (device.driver().handle().IsOverrun()) structs.emplace_back("SP_Device");
  return structs;
}

std::vector<std::string_view> FindMisaligned(const Device& device) {
  constexpr size_t kRegionBytes = 2 << 20;  // The size of TensorFlow's first.
  constexpr size_t kRegions = 4;            // One alone could be aligned by chance.
  const internal::Platform& platform = device.driver().platform();
  const SP_Device* handle = &device.driver().handle();
  std::vector<std::string_view> callbacks;

  // Without its allocator, TensorFlow takes device memory as it comes.
  if (platform.platform.use_bfc_allocator != 0) {
    std::array<SP_DeviceMemoryBase, kRegions> on_device;
    for (SP_DeviceMemoryBase& region : on_device) {
      region = {.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE};
      platform.executor.allocate(handle, kRegionBytes, 0, &region);
    }
    if (!std::ranges::all_of(on_device, IsAligned, &SP_DeviceMemoryBase::opaque))
      callbacks.emplace_back("allocate");
    for (SP_DeviceMemoryBase& region : on_device) {
      if (region.opaque != nullptr) platform.executor.deallocate(handle, &region);
    }
  }

  std::array<void*, kRegions> on_host;
  for (void*& region : on_host)
    region = platform.executor.host_memory_allocate(handle, kRegionBytes);
  if (!std::ranges::all_of(on_host, IsAligned)) callbacks.emplace_back("host_memory_allocate");
  for (void* region : on_host) {
    if (region != nullptr) platform.executor.host_memory_deallocate(handle, region);
  }
  return callbacks;
}

bool IsKnownOp(const std::string& name) { return internal::FindOp(name).ok(); }

std::string GetDTypeName(DType dtype) {
  const std::string& enumerator = proto::DataType_Name(static_cast<int>(dtype));
  if (kAllDTypes.contains(dtype) || enumerator.empty()) return std::string(NameOf(dtype));
  return absl::AsciiStrToLower(absl::StripPrefix(enumerator, "DT_"));
}

}  // namespace tenon
