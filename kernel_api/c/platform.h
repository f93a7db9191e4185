/* A plugin's entry points, and how it announces its devices.
 *
 * A host calls SE_InitPlugin, create_device_fns, create_stream_executor and TF_InitKernel, once
 * each, and then get_device_count and create_device. Plugins are never unloaded, so the destroy_*
 * callbacks, though required, may never run. */
#pragma once

#include "tenon/kernel_api/c/base.h"
#include "tenon/kernel_api/c/status.h"
#include "tenon/kernel_api/c/stream_executor.h"

TN_BEGIN_C

#if !TN_USE_TENSORFLOW_HEADERS

typedef struct SP_Platform {
  size_t struct_size;
  void* ext;
  /* Both match [A-Z][A-Z_]* and live as long as the process. Devices are called `type`:N. */
  const char* name;
  const char* type;
  TF_Bool supports_unified_memory;
  /* For TensorFlow: carve tensors from large allocations, and take those only as needed. */
  TF_Bool use_bfc_allocator;
  TF_Bool force_memory_growth;
} SP_Platform;
#define SP_PLATFORM_STRUCT_SIZE TF_OFFSET_OF_END(SP_Platform, force_memory_growth)

/* Optional facts about a device. A negative result means unknown. */
typedef struct SP_DeviceFns {
  size_t struct_size;
  void* ext;
  int32_t (*get_numa_node)(const SP_Device* device);
  int64_t (*get_memory_bandwidth)(const SP_Device* device); /* Bytes a second. */
  double (*get_gflops)(const SP_Device* device);
} SP_DeviceFns;
#define SP_DEVICE_FNS_STRUCT_SIZE TF_OFFSET_OF_END(SP_DeviceFns, get_gflops)

typedef struct SP_TimerFns {
  size_t struct_size;
  void* ext;
  uint64_t (*nanoseconds)(SP_Timer timer);
} SP_TimerFns;
#define SP_TIMER_FNS_STRUCT_SIZE TF_OFFSET_OF_END(SP_TimerFns, nanoseconds)

/* Each of these three points to a struct for the plugin to fill. */
typedef struct SE_CreateDeviceParams {
  size_t struct_size;
  void* ext;
  int32_t ordinal;
  SP_Device* device;
} SE_CreateDeviceParams;
#define SE_CREATE_DEVICE_PARAMS_STRUCT_SIZE TF_OFFSET_OF_END(SE_CreateDeviceParams, device)

typedef struct SE_CreateDeviceFnsParams {
  size_t struct_size;
  void* ext;
  SP_DeviceFns* device_fns;
} SE_CreateDeviceFnsParams;
#define SE_CREATE_DEVICE_FNS_PARAMS_STRUCT_SIZE \
  TF_OFFSET_OF_END(SE_CreateDeviceFnsParams, device_fns)

typedef struct SE_CreateStreamExecutorParams {
  size_t struct_size;
  void* ext;
  SP_StreamExecutor* stream_executor;
} SE_CreateStreamExecutorParams;
#define SE_CREATE_STREAM_EXECUTOR_PARAMS_STRUCT_SIZE \
  TF_OFFSET_OF_END(SE_CreateStreamExecutorParams, stream_executor)

/* All but the timers' are required. A destroy_* frees what the struct points to, not the struct. */
typedef struct SP_PlatformFns {
  size_t struct_size;
  void* ext;
  /* May be called often. */
  void (*get_device_count)(const SP_Platform* platform, int* count, TF_Status* status);
  void (*create_device)(const SP_Platform* platform, SE_CreateDeviceParams* params,
                        TF_Status* status);
  void (*destroy_device)(const SP_Platform* platform, SP_Device* device);
  void (*create_device_fns)(const SP_Platform* platform, SE_CreateDeviceFnsParams* params,
                            TF_Status* status);
  void (*destroy_device_fns)(const SP_Platform* platform, SP_DeviceFns* device_fns);
  void (*create_stream_executor)(const SP_Platform* platform, SE_CreateStreamExecutorParams* params,
                                 TF_Status* status);
  void (*destroy_stream_executor)(const SP_Platform* platform, SP_StreamExecutor* stream_executor);
  void (*create_timer_fns)(const SP_Platform* platform, SP_TimerFns* timer_fns, TF_Status* status);
  void (*destroy_timer_fns)(const SP_Platform* platform, SP_TimerFns* timer_fns);
} SP_PlatformFns;
#define SP_PLATFORM_FNS_STRUCT_SIZE TF_OFFSET_OF_END(SP_PlatformFns, destroy_timer_fns)

typedef struct SE_PlatformRegistrationParams {
  size_t struct_size;
  void* ext;
  /* The host's version on entry. A plugin may replace it with its own. */
  int32_t major_version;
  int32_t minor_version;
  int32_t patch_version;
  /* The plugin fills the rest. */
  SP_Platform* platform;
  SP_PlatformFns* platform_fns;
  void (*destroy_platform)(SP_Platform* platform);
  void (*destroy_platform_fns)(SP_PlatformFns* platform_fns);
} SE_PlatformRegistrationParams;
#define SE_PLATFORM_REGISTRATION_PARAMS_STRUCT_SIZE \
  TF_OFFSET_OF_END(SE_PlatformRegistrationParams, destroy_platform_fns)

#endif /* !TN_USE_TENSORFLOW_HEADERS */

/* Defined by the plugin. TensorFlow aborts on an error here: decline by having no devices. */
TN_EXPORT void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* status);

/* Defined by the plugin. Registers its ops and kernels. */
TN_EXPORT void TF_InitKernel(void);

TN_END_C
