#include "tenon/host/internal/device_driver.h"

#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <numeric>
#include <vector>

#include "tenon/tools/test_support.h"

namespace tenon::internal {
namespace {

// All the host memory that the device can reach.
std::vector<char> pinned;

void Transfer(void* dest, const void* source, const void* on_host, size_t bytes) {
  REQUIRE(on_host == pinned.data());
  REQUIRE(bytes <= pinned.size());
  std::memcpy(dest, source, bytes);
}

DeviceDriver* OpenPinningDevice() {
  static Platform platform = {.type = "PINNING"};
  const auto nothing = [](auto...) {};
  platform.platform.use_bfc_allocator = true;
  platform.functions.create_device = nothing;
  SP_StreamExecutor& executor = platform.executor;
  executor.create_stream = nothing;
  executor.get_stream_status = nothing;
  executor.block_host_until_done = nothing;
  executor.host_memory_allocate = [](auto*, uint64_t bytes) -> void* {
    pinned.resize(bytes);
    return pinned.data();
  };
  executor.memcpy_htod = [](auto*, auto, auto* dest, const void* source, uint64_t bytes, auto*) {
    Transfer(dest->opaque, source, source, bytes);
  };
  executor.memcpy_dtoh = [](auto*, auto, void* dest, auto* source, uint64_t bytes, auto*) {
    Transfer(dest, source->opaque, dest, bytes);
  };
  return Must(DeviceDriver::Open(platform, 0)).release();
}

TEST_CASE("a plugin for TensorFlow transfers only from and to its own host memory") {
  DeviceDriver& driver = *OpenPinningDevice();
  std::vector<int> sent(TransferBuffer::kBytes / 2 + 3);
  std::iota(sent.begin(), sent.end(), 1);
  std::vector<int> on_device(sent.size());
  std::vector<int> received(sent.size());
  Must(driver.Upload(on_device.data(), sent.data(), sent.size() * sizeof(int)));
  Must(driver.Download(received.data(), on_device.data(), sent.size() * sizeof(int)));
  CHECK((received == sent));
}

}  // namespace
}  // namespace tenon::internal
