// Cases for the callbacks that allocate, copy and fill memory.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/inspection.h"
#include "tenon/testing/cases/executor.h"

namespace tenon::conformance {
namespace {

// On both sides of a word, a vector, a page and the usual staging buffers.
constexpr int64_t kByteCounts[] = {1, 3, 4, 20, 255, 4097, 65'540, (1 << 20) + 12};
constexpr int64_t kPaddingBytes = 64;

// `bytes` at `offset` in `buffer`. An offset other than 0 needs a linear address.
SP_DeviceMemoryBase SliceBuffer(SP_DeviceMemoryBase buffer, int64_t offset, int64_t bytes) {
  buffer.opaque = static_cast<std::byte*>(buffer.opaque) + offset;
  buffer.size = bytes;
  return buffer;
}

void TestAlignment(Trial& trial) {
  const std::vector<std::string_view> callbacks = FindMisaligned(trial.device());
  trial.Expect(
      Rule::kNone, callbacks.empty(),
      absl::StrCat("memory from ", absl::StrJoin(callbacks, " and "), " is not aligned to ",
                   kRegionAlignment, " bytes, which aborts TensorFlow from 2.22"));
}

void TestDistinctAllocations(Trial& trial) {
  Executor executor(trial);
  std::vector<std::pair<const Array*, const SP_DeviceMemoryBase*>> allocations;
  for (int round = 0; round < 3; ++round) {
    for (const int64_t bytes : kByteCounts) {
      const Array& contents = executor.MakeRandomArray(bytes);
      allocations.emplace_back(&contents, &executor.Upload(contents));
    }
  }
  for (const auto& [contents, buffer] : allocations) {
    executor.ExpectContents(
        absl::StrCat("an allocation of ", buffer->size, " bytes, after others were written"),
        *buffer, *contents);
  }
}

// Sends `bytes` to `offset` in one buffer, on to another buffer, and back to the host.
void CheckCopyChain(Trial& trial, int64_t offset, int64_t bytes) {
  Executor executor(trial);
  const SP_StreamExecutor& se = executor.se;
  const Array& payload = executor.MakeRandomArray(bytes);
  const int64_t buffer_bytes = offset + bytes + kPaddingBytes;
  const auto overlay_payload = [&](Array contents) {
    std::ranges::copy(payload.bytes(), contents.bytes().begin() + offset);
    return contents;
  };
  const auto describe = [&](std::string_view callback) {
    return absl::StrCat("the destination of ", callback, " of ", bytes, " bytes at offset ",
                        offset);
  };

  const Array& first_before = executor.MakeRandomArray(buffer_bytes);
  const Array& second_before = executor.MakeRandomArray(buffer_bytes);
  Array& host = executor.MakeRandomArray(buffer_bytes);
  const Array host_expected = overlay_payload(host);
  const SP_DeviceMemoryBase& first = executor.Upload(first_before);
  const SP_DeviceMemoryBase& second = executor.Upload(second_before);
  SP_DeviceMemoryBase first_range = SliceBuffer(first, offset, bytes);
  SP_DeviceMemoryBase second_range = SliceBuffer(second, offset, bytes);

  executor.Call(se.memcpy_htod, executor.stream, &first_range, payload.bytes().data(), bytes);
  executor.Call(se.memcpy_dtod, executor.stream, &second_range, &first_range, bytes);
  executor.Call(se.memcpy_dtoh, executor.stream, &host.bytes()[offset], &second_range, bytes);
  executor.ExpectContents(describe("memcpy_htod"), first, overlay_payload(first_before));
  executor.ExpectContents(describe("memcpy_dtod"), second, overlay_payload(second_before));
  trial.ExpectBits(Rule::kNone, describe("memcpy_dtoh"), host_expected, host);
}

using WriteFunction = std::function<absl::Status(Executor&, SP_DeviceMemoryBase*, int64_t)>;

// `write` queues a write of a buffer, which a copy that was queued earlier has yet to read.
void CheckWriteOrder(Trial& trial, std::string_view name, const WriteFunction& write) {
  Executor executor(trial);
  const Array& earlier = executor.MakeRandomArray();
  SP_DeviceMemoryBase& buffer = executor.Upload(earlier);
  SP_DeviceMemoryBase& saved = executor.Allocate();
  executor.WaitForStream(executor.stream);
  executor.QueueBacklog(executor.stream);
  executor.Call(executor.se.memcpy_dtod, executor.stream, &saved, &buffer, buffer.size);
  trial.Must(write(executor, &buffer, Executor::kDefaultBytes));
  executor.ExpectContents(absl::StrCat(name, " overtook earlier work on its stream: a copy"), saved,
                          earlier);
}

void TestUploadOrder(Trial& trial) {
  CheckWriteOrder(trial, "memcpy_htod", [](Executor& executor, auto* range, int64_t bytes) {
    const Array& later = executor.MakeRandomArray(bytes);
    return executor.TryCall(executor.se.memcpy_htod, executor.stream, range, later.bytes().data(),
                            bytes);
  });
}

void TestCopies(Trial& trial) {
  for (const int64_t bytes : kByteCounts) CheckCopyChain(trial, 0, bytes);
}

void TestOffsetCopies(Trial& trial) {
  if (Executor(trial).platform().platform.use_bfc_allocator == 0)
    throw Unsupported{"without use_bfc_allocator, an address may be a handle with no offsets"};
  for (const int64_t offset : {1, 4, 256, 4098}) {
    for (const int64_t bytes : {3, 256, 4097}) CheckCopyChain(trial, offset, bytes);
  }
}

void TestBlockingCopies(Trial& trial) {
  constexpr int64_t kBytes = Executor::kDefaultBytes;
  Executor executor(trial);
  const SP_StreamExecutor& se = executor.se;
  const Array& expected = executor.MakeRandomArray();
  Array& scratch = executor.MakeRandomArray() = expected;
  SP_DeviceMemoryBase& buffer = executor.Allocate();
  executor.Call(se.sync_memcpy_htod, &buffer, scratch.bytes().data(), kBytes);
  std::ranges::fill(scratch.bytes(), std::byte{0});
  executor.Call(se.sync_memcpy_dtoh, scratch.bytes().data(), &buffer, kBytes);
  trial.ExpectBits(Rule::kNone, "a round trip through sync_memcpy_htod and sync_memcpy_dtoh",
                   expected, Array(scratch));

  if (se.sync_memcpy_dtod == nullptr) return;
  SP_DeviceMemoryBase& copy = executor.Allocate();
  const absl::Status status = executor.TryCall(se.sync_memcpy_dtod, &copy, &buffer, kBytes);
  if (absl::IsUnimplemented(status)) return;  // The same as leaving the optional callback null.
  trial.Must(status);
  executor.ExpectContents("the destination of sync_memcpy_dtod", copy, expected);
}

// `fill` queues a fill of the given bytes, each `pattern_bytes` of which become `pattern`.
void CheckFill(Trial& trial, std::string_view name, uint32_t pattern, int64_t pattern_bytes,
               const WriteFunction& fill) {
  for (const int64_t bytes : kByteCounts) {
    if (bytes % pattern_bytes != 0) continue;
    Executor executor(trial);
    const Array& before = executor.MakeRandomArray(bytes + kPaddingBytes);
    Array expected = before;
    for (int64_t offset = 0; offset < bytes; offset += pattern_bytes)
      std::memcpy(&expected.bytes()[offset], &pattern, pattern_bytes);

    const SP_DeviceMemoryBase& buffer = executor.Upload(before);
    SP_DeviceMemoryBase range = SliceBuffer(buffer, 0, bytes);
    const absl::Status status = fill(executor, &range, bytes);
    if (absl::IsUnimplemented(status) && trial.profile() == Profile::kTensorFlow)
      throw Unsupported{absl::StrCat(name, " returned ", status.ToString())};
    trial.Must(status);
    executor.ExpectContents(
        absl::StrCat("a buffer after ", name, " of its first ", bytes, " bytes"), buffer, expected);
  }
  CheckWriteOrder(trial, name, fill);
}

void TestMemZero(Trial& trial) {
  CheckFill(trial, "mem_zero", 0, 1, [](Executor& executor, auto* range, int64_t bytes) {
    executor.ExpectCallback("mem_zero", executor.se.mem_zero != nullptr);
    return executor.TryCall(executor.se.mem_zero, executor.stream, range, bytes);
  });
}

void TestMemset(Trial& trial) {
  constexpr uint8_t kPattern = 0xA7;
  CheckFill(trial, "memset", kPattern, 1, [](Executor& executor, auto* range, int64_t bytes) {
    executor.ExpectCallback("memset", executor.se.memset != nullptr);
    return executor.TryCall(executor.se.memset, executor.stream, range, kPattern, bytes);
  });
}

void TestMemset32(Trial& trial) {
  constexpr uint32_t kPattern = 0x8142'C3E4;
  CheckFill(trial, "memset32", kPattern, 4, [](Executor& executor, auto* range, int64_t bytes) {
    executor.ExpectCallback("memset32", executor.se.memset32 != nullptr);
    return executor.TryCall(executor.se.memset32, executor.stream, range, kPattern, bytes);
  });
}

// Checks that memory from `allocate` serves as both ends of a round trip through the device.
void CheckHostVisibleMemory(Trial& trial, Executor& executor, std::string_view name,
                            void* (*allocate)(const SP_Device*, uint64_t),
                            void (*deallocate)(const SP_Device*, void*)) {
  constexpr int64_t kBytes = Executor::kDefaultBytes;
  auto* memory = static_cast<std::byte*>(allocate(executor.device(), 2 * kBytes));
  trial.Expect(Rule::kNone, memory != nullptr,
               absl::StrCat(name, " returned null for ", 2 * kBytes, " bytes"));
  const absl::Cleanup free_memory = [&] {
    if (executor.TryWaitForStream(executor.stream).ok()) deallocate(executor.device(), memory);
  };
  const Array& expected = executor.MakeRandomArray();
  Array& actual = executor.MakeRandomArray();
  std::ranges::copy(expected.bytes(), memory);
  std::ranges::copy(actual.bytes(), memory + kBytes);
  SP_DeviceMemoryBase& buffer = executor.Allocate();
  executor.Call(executor.se.memcpy_htod, executor.stream, &buffer, memory, kBytes);
  executor.Call(executor.se.memcpy_dtoh, executor.stream, memory + kBytes, &buffer, kBytes);
  executor.WaitForStream(executor.stream);
  std::copy_n(memory + kBytes, kBytes, actual.bytes().begin());
  trial.ExpectBits(Rule::kNone, absl::StrCat("a round trip from memory of ", name), expected,
                   actual);
}

void TestHostMemory(Trial& trial) {
  Executor executor(trial);
  CheckHostVisibleMemory(trial, executor, "host_memory_allocate", executor.se.host_memory_allocate,
                         executor.se.host_memory_deallocate);
}

void TestUnifiedMemory(Trial& trial) {
  Executor executor(trial);
  const SP_StreamExecutor& se = executor.se;
  if (executor.platform().platform.supports_unified_memory == 0)
    throw Unsupported{"the platform does not set supports_unified_memory"};
  executor.ExpectCallback("unified_memory_allocate", se.unified_memory_allocate != nullptr);
  executor.ExpectCallback("unified_memory_deallocate", se.unified_memory_deallocate != nullptr);
  CheckHostVisibleMemory(trial, executor, "unified_memory_allocate", se.unified_memory_allocate,
                         se.unified_memory_deallocate);
}

void TestFailedAllocation(Trial& trial) {
  constexpr uint64_t kImpossibleBytes = uint64_t{1} << 60;
  Executor executor(trial);
  SP_DeviceMemoryBase memory = {.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE};
  executor.se.allocate(executor.device(), kImpossibleBytes, 0, &memory);
  trial.Expect(Rule::kNone, memory.opaque == nullptr,
               absl::StrCat("allocate returned memory for ", kImpossibleBytes, " bytes"));
  const Array& contents = executor.MakeRandomArray();
  executor.ExpectContents("a buffer after a failed allocation", executor.Upload(contents),
                          contents);
}

void TestDeferredFree(Trial& trial) {
  Executor executor(trial);
  if (trial.profile() == Profile::kTensorFlow &&
      executor.platform().platform.use_bfc_allocator != 0)
    throw Unsupported{"TensorFlow's own allocator keeps this plugin's memory"};
  const Array& expected = executor.MakeRandomArray();
  SP_DeviceMemoryBase& source = executor.Upload(expected);
  SP_DeviceMemoryBase& dest = executor.Allocate();
  executor.WaitForStream(executor.stream);
  const Array& overwrite = executor.MakeRandomArray();
  executor.QueueBacklog(executor.stream);
  executor.Call(executor.se.memcpy_dtod, executor.stream, &dest, &source, source.size);
  executor.Free(source);
  executor.Upload(overwrite);
  executor.ExpectContents(
      "deallocate must wait for queued work: a copy from a buffer that was then freed", dest,
      expected);
}

// Other programs take memory too, so only a loss in every round counts.
void TestFreesMemory(Trial& trial) {
  constexpr int64_t kBlockBytes = 4 << 20;
  constexpr int kBlockCount = 8;
  Executor executor(trial);
  for (int round = 0; round < 5; ++round) {
    const int64_t before = executor.GetAvailableBytes();
    for (int block = 0; block < kBlockCount; ++block) {
      executor.Free(executor.Allocate(kBlockBytes));
      executor.WaitForStream(executor.stream);
    }
    if (before - executor.GetAvailableBytes() < kBlockCount * kBlockBytes) return;
  }
  throw Failure{
      Rule::kLifetimes,
      "device memory has leaked: device_memory_usage falls by all that is allocated and freed"};
}

}  // namespace

void AddMemoryCases(Suite& suite) {
  AddExecutorCase(suite, "alignment", TestAlignment);
  AddExecutorCase(suite, "distinct-allocations", TestDistinctAllocations);
  AddExecutorCase(suite, "copies", TestCopies);
  AddExecutorCase(suite, "upload-order", TestUploadOrder);
  AddExecutorCase(suite, "offset-copies", TestOffsetCopies);
  AddExecutorCase(suite, "blocking-copies", TestBlockingCopies);
  AddExecutorCase(suite, "mem-zero", TestMemZero);
  AddExecutorCase(suite, "memset", TestMemset);
  AddExecutorCase(suite, "memset32", TestMemset32);
  AddExecutorCase(suite, "host-memory", TestHostMemory);
  AddExecutorCase(suite, "unified-memory", TestUnifiedMemory);
  AddExecutorCase(suite, "failed-allocation", TestFailedAllocation);
  AddExecutorCase(suite, "deferred-free", TestDeferredFree);
  AddExecutorCase(suite, "frees-memory", TestFreesMemory);
}

}  // namespace tenon::conformance
