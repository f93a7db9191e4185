// The device's memory is the host's. With FAULTING_MEMORY its addresses are ones that no x86-64
// process can touch, as a discrete GPU's are.
#pragma once

#include <cstdint>

#ifdef FAULTING_MEMORY
constexpr uintptr_t kDeviceOffset = uintptr_t{1} << 62;
#else
constexpr uintptr_t kDeviceOffset = 0;
#endif

constexpr char kDeviceType[] = "XPU";

inline void* ToDevice(void* host) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(host) + kDeviceOffset);
}

inline void* ToHost(const void* device) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(device) - kDeviceOffset);
}
