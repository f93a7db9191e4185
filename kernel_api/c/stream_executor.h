/* What a plugin's device provides: memory, streams, events and copies.
 *
 * The host owns each struct and presets its `struct_size`; the plugin never writes past that.
 * Callbacks arrive from any thread, with an OK status. Each is required unless marked optional. */
#pragma once

#include "tenon/kernel_api/c/base.h"
#include "tenon/kernel_api/c/status.h"

#if !TN_USE_TENSORFLOW_HEADERS

#define SE_MAJOR 0
#define SE_MINOR 0
#define SE_PATCH 1

TN_BEGIN_C

/* Defined by the plugin. A stream runs its work in order. */
typedef struct SP_Stream_st* SP_Stream;
typedef struct SP_Event_st* SP_Event;
typedef struct SP_Timer_st* SP_Timer;

typedef void (*SE_StatusCallbackFn)(void* argument, TF_Status* status);

typedef struct SP_Device {
  size_t struct_size;
  void* ext;
  int32_t ordinal;
  void* device_handle; /* The plugin's own. */
  /* Optional text for people. It must live as long as the device. */
  const char* hardware_name;
  const char* device_vendor;
  const char* pci_bus_id;
} SP_Device;
#define SP_DEVICE_STRUCT_SIZE TF_OFFSET_OF_END(SP_Device, pci_bus_id)

/* A range of device memory. Only `opaque` is sure to come back to the plugin, and no host reads
 * through it. With `use_bfc_allocator`, hosts add offsets to it, so it must be a linear address.
 * Otherwise it may be a handle, which serves every program that takes no slice of a tensor. */
typedef struct SP_DeviceMemoryBase {
  size_t struct_size;
  void* ext;
  void* opaque;
  uint64_t size;
  uint64_t payload;
} SP_DeviceMemoryBase;
#define SP_DEVICE_MEMORY_BASE_STRUCT_SIZE TF_OFFSET_OF_END(SP_DeviceMemoryBase, payload)

typedef struct SP_AllocatorStats {
  size_t struct_size;
  int64_t num_allocs;
  int64_t bytes_in_use;
  int64_t peak_bytes_in_use;
  int64_t largest_alloc_size;
  int8_t has_bytes_limit;
  int64_t bytes_limit;
  int64_t bytes_reserved;
  int64_t peak_bytes_reserved;
  int8_t has_bytes_reservable_limit;
  int64_t bytes_reservable_limit;
  int64_t largest_free_block_bytes;
} SP_AllocatorStats;
#define SP_ALLOCATORSTATS_STRUCT_SIZE TF_OFFSET_OF_END(SP_AllocatorStats, largest_free_block_bytes)

typedef enum SE_EventStatus {
  SE_EVENT_UNKNOWN,
  SE_EVENT_ERROR, /* TensorFlow aborts on this. */
  SE_EVENT_PENDING,
  SE_EVENT_COMPLETE
} SE_EventStatus;

typedef struct SP_StreamExecutor {
  size_t struct_size;
  void* ext;

  /* Sets `memory->opaque`, to null if there is no room. */
  void (*allocate)(const SP_Device* device, uint64_t size, int64_t memory_space,
                   SP_DeviceMemoryBase* memory);
  /* Queued work may still need the memory: free it only after that work. */
  void (*deallocate)(const SP_Device* device, SP_DeviceMemoryBase* memory);
  /* Host memory that suits the queued copies. */
  void* (*host_memory_allocate)(const SP_Device* device, uint64_t size);
  void (*host_memory_deallocate)(const SP_Device* device, void* memory);
  /* Optional pair. */
  void* (*unified_memory_allocate)(const SP_Device* device, uint64_t size);
  void (*unified_memory_deallocate)(const SP_Device* device, void* memory);
  /* Returns whether it filled `stats`. */
  TF_Bool (*get_allocator_stats)(const SP_Device* device, SP_AllocatorStats* stats);
  /* Reports bytes. TensorFlow needs it to return true. */
  TF_Bool (*device_memory_usage)(const SP_Device* device, int64_t* available, int64_t* total);

  void (*create_stream)(const SP_Device* device, SP_Stream* stream, TF_Status* status);
  void (*destroy_stream)(const SP_Device* device, SP_Stream stream);
  /* Later work on `dependent` waits for all that is now queued on `other`. */
  void (*create_stream_dependency)(const SP_Device* device, SP_Stream dependent, SP_Stream other,
                                   TF_Status* status);
  /* Reports, without waiting, whether queued work has failed. */
  void (*get_stream_status)(const SP_Device* device, SP_Stream stream, TF_Status* status);

  void (*create_event)(const SP_Device* device, SP_Event* event, TF_Status* status);
  void (*destroy_event)(const SP_Device* device, SP_Event event);
  /* A host may do nothing but poll, so polling must make the work progress. */
  SE_EventStatus (*get_event_status)(const SP_Device* device, SP_Event event);
  /* The event completes with all that is now queued on `stream`. Events are recorded again. */
  void (*record_event)(const SP_Device* device, SP_Stream stream, SP_Event event,
                       TF_Status* status);
  /* Later work on `stream` waits for the event. */
  void (*wait_for_event)(const SP_Device* device, SP_Stream stream, SP_Event event,
                         TF_Status* status);

  /* All four are optional. */
  void (*create_timer)(const SP_Device* device, SP_Timer* timer, TF_Status* status);
  void (*destroy_timer)(const SP_Device* device, SP_Timer timer);
  void (*start_timer)(const SP_Device* device, SP_Stream stream, SP_Timer timer, TF_Status* status);
  void (*stop_timer)(const SP_Device* device, SP_Stream stream, SP_Timer timer, TF_Status* status);

  /* Queued copies. Host memory stays valid until the stream has passed the copy. */
  void (*memcpy_dtoh)(const SP_Device* device, SP_Stream stream, void* host_dest,
                      const SP_DeviceMemoryBase* source, uint64_t size, TF_Status* status);
  void (*memcpy_htod)(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
                      const void* host_source, uint64_t size, TF_Status* status);
  void (*memcpy_dtod)(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
                      const SP_DeviceMemoryBase* source, uint64_t size, TF_Status* status);

  /* Copies that are done on return. The last is optional. */
  void (*sync_memcpy_dtoh)(const SP_Device* device, void* host_dest,
                           const SP_DeviceMemoryBase* source, uint64_t size, TF_Status* status);
  void (*sync_memcpy_htod)(const SP_Device* device, SP_DeviceMemoryBase* dest,
                           const void* host_source, uint64_t size, TF_Status* status);
  void (*sync_memcpy_dtod)(const SP_Device* device, SP_DeviceMemoryBase* dest,
                           const SP_DeviceMemoryBase* source, uint64_t size, TF_Status* status);

  void (*block_host_for_event)(const SP_Device* device, SP_Event event, TF_Status* status);
  /* Optional: without it the host records an event and waits for that. */
  void (*block_host_until_done)(const SP_Device* device, SP_Stream stream, TF_Status* status);
  void (*synchronize_all_activity)(const SP_Device* device, TF_Status* status);

  /* Queued fills of `size` bytes. Tenon's host calls the rest only in conformance cases. */
  void (*mem_zero)(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
                   uint64_t size, TF_Status* status);
  void (*memset)(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
                 uint8_t pattern, uint64_t size, TF_Status* status);
  void (*memset32)(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
                   uint32_t pattern, uint64_t size, TF_Status* status);
  /* Runs `callback` on the host after all that is now queued. Returns false if it cannot. */
  TF_Bool (*host_callback)(const SP_Device* device, SP_Stream stream, SE_StatusCallbackFn callback,
                           void* argument);
} SP_StreamExecutor;
#define SP_STREAMEXECUTOR_STRUCT_SIZE TF_OFFSET_OF_END(SP_StreamExecutor, host_callback)

TN_END_C
#endif /* !TN_USE_TENSORFLOW_HEADERS */
