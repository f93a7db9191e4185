#include "tenon/kernel_api/stream_executor.h"

#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace tenon::plugin::internal {
namespace {

using Words = std::vector<uint32_t>;

// Runs its queue only when it is waited for. Every instance uses the same addresses, as two GPUs
// may.
class DeferredDevice : public Device {
 public:
  explicit DeferredDevice(bool has_direct_path) : has_direct_path_(has_direct_path) {}

  Description Describe() const override { return {}; }
  MemoryUsage Memory() const override { return {}; }

  void* Allocate(size_t bytes) override {
    const uintptr_t address = kBaseAddress + memory_.size();
    memory_.resize(memory_.size() + bytes);
    return std::bit_cast<void*>(address);
  }
  void Free(void* /*address*/) override {}

  Status Upload(void* dest, const void* source, size_t bytes) override {
    const auto* begin = static_cast<const std::byte*>(source);
    return Enqueue([this, dest, staged = std::vector(begin, begin + bytes)] {
      std::memcpy(Resolve(dest), staged.data(), staged.size());
    });
  }
  Status Download(void* dest, const void* source, size_t bytes) override {
    ++download_count;
    return Enqueue([=, this] { std::memcpy(dest, Resolve(source), bytes); });
  }
  Status Copy(void* dest, const void* source, size_t bytes) override {
    return CopyToPeer(*this, dest, source, bytes);
  }
  bool CanCopyToPeer(const Device& /*peer*/) const override { return has_direct_path_; }
  Status CopyToPeer(Device& peer, void* dest, const void* source, size_t bytes) override {
    return Enqueue([=, this, &peer] {
      std::memcpy(static_cast<DeferredDevice&>(peer).Resolve(dest), Resolve(source), bytes);
    });
  }

  Ticket Mark() override { return queue_.size(); }
  Result<bool> Poll(Ticket ticket) override { return completed_count_ >= ticket; }
  Status Wait(Ticket ticket) override {
    while (completed_count_ < ticket) queue_[completed_count_++]();
    return {};
  }

  int download_count = 0;

 private:
  static constexpr uintptr_t kBaseAddress = 0x1000;

  std::byte* Resolve(const void* address) {
    return &memory_.at(std::bit_cast<uintptr_t>(address) - kBaseAddress);
  }
  Status Enqueue(std::function<void()> command) {
    queue_.push_back(std::move(command));
    return {};
  }

  const bool has_direct_path_;
  std::vector<std::byte> memory_;
  std::vector<std::function<void()>> queue_;
  size_t completed_count_ = 0;
};

// No host is bound, so a callback that reported an error would crash on its null status.
struct DeviceFixture {
  explicit DeviceFixture(bool has_direct_path = false) : device(has_direct_path) {
    se.create_stream(&handle, &stream, nullptr);
  }

  SP_DeviceMemoryBase Upload(const Words& words) {
    SP_DeviceMemoryBase memory = {};
    se.allocate(&handle, words.size() * sizeof(uint32_t), 0, &memory);
    se.memcpy_htod(&handle, stream, &memory, words.data(), memory.size, nullptr);
    return memory;
  }

  Words Download(const SP_DeviceMemoryBase& memory) {
    Words words(memory.size / sizeof(uint32_t));
    se.sync_memcpy_dtoh(&handle, words.data(), &memory, memory.size, nullptr);
    return words;
  }

  void Copy(SP_DeviceMemoryBase dest, const SP_DeviceMemoryBase& source) {
    se.memcpy_dtod(&handle, stream, &dest, &source, source.size, nullptr);
  }

  const SP_StreamExecutor se = MakeStreamExecutor();
  DeferredDevice device;
  SP_Device handle = {.device_handle = &device};
  SP_Stream stream = nullptr;
};

struct RegistryFixture {
  RegistryFixture() { allocation_registry = &registry; }
  ~RegistryFixture() { allocation_registry = nullptr; }

  AllocationRegistry registry;
};

Words MakeSequence(size_t count, uint32_t first) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

TEST_CASE_METHOD(RegistryFixture, "A copy between devices follows the work queued on both") {
  const bool has_direct_path = GENERATE(false, true);
  constexpr size_t kChunkWords = kPeerChunkBytes / sizeof(uint32_t);
  const size_t count = GENERATE_COPY(size_t{1}, kChunkWords, 2 * kChunkWords + 1);
  DeviceFixture sender(has_direct_path);
  DeviceFixture receiver;
  const Words earlier = MakeSequence(count, 7);
  const Words later = MakeSequence(count, 1'000'000'000);
  const SP_DeviceMemoryBase source = sender.Upload(later);
  const SP_DeviceMemoryBase dest = receiver.Upload(earlier);
  const SP_DeviceMemoryBase saved = receiver.Upload(Words(count));
  REQUIRE(source.opaque == dest.opaque);
  receiver.Copy(saved, dest);

  sender.se.create_stream_dependency(&sender.handle, sender.stream, receiver.stream, nullptr);
  sender.Copy(dest, source);

  CHECK((sender.device.download_count == 0) == has_direct_path);
  CHECK((receiver.Download(saved) == earlier));
  CHECK((receiver.Download(dest) == later));
}

TEST_CASE_METHOD(RegistryFixture, "An address that one device owns needs no stream dependency") {
  DeviceFixture first(GENERATE(false, true));
  DeviceFixture second;
  const SP_DeviceMemoryBase source = first.Upload({1, 2});
  second.Upload({0, 0});
  const SP_DeviceMemoryBase dest = second.Upload({8, 9});
  first.Copy(dest, source);
  CHECK(second.Download(dest) == Words{1, 2});
}

TEST_CASE_METHOD(RegistryFixture, "A copy within a device ignores equal addresses on another") {
  DeviceFixture first;
  DeviceFixture second;
  const SP_DeviceMemoryBase source = first.Upload({1});
  const SP_DeviceMemoryBase dest = first.Upload({2});
  const SP_DeviceMemoryBase third = first.Upload({3});
  second.Upload({4});
  second.Upload({5});
  second.Upload({6});
  first.se.create_stream_dependency(&first.handle, first.stream, second.stream, nullptr);
  first.Copy(dest, source);
  first.Copy(third, source);

  CHECK(first.Download(dest) == Words{2});
  CHECK(second.Download(dest) == Words{1});
  CHECK(first.Download(third) == Words{1});
  CHECK(second.Download(third) == Words{6});
}

TEST_CASE_METHOD(RegistryFixture, "A freed address has no owner") {
  DeviceFixture fixture;
  SP_DeviceMemoryBase memory = fixture.Upload({1, 2});
  const auto* start = static_cast<const std::byte*>(memory.opaque);
  CHECK(registry.FindOwner(start + 7, nullptr) == &fixture.device);
  CHECK(registry.FindOwner(start + 8, nullptr) == nullptr);
  fixture.se.deallocate(&fixture.handle, &memory);
  CHECK(registry.FindOwner(start, nullptr) == nullptr);
}

TEST_CASE("A stream waits for an event of another device, and not for its own") {
  DeviceFixture first;
  DeviceFixture second;
  const SP_StreamExecutor& se = first.se;
  first.Upload({1});
  SP_Event event = nullptr;
  se.create_event(&first.handle, &event, nullptr);
  se.record_event(&first.handle, first.stream, event, nullptr);

  se.wait_for_event(&first.handle, first.stream, event, nullptr);
  CHECK(se.get_event_status(&first.handle, event) == SE_EVENT_PENDING);
  se.wait_for_event(&second.handle, second.stream, event, nullptr);
  CHECK(se.get_event_status(&first.handle, event) == SE_EVENT_COMPLETE);
  se.destroy_event(&first.handle, event);
}

}  // namespace
}  // namespace tenon::plugin::internal
