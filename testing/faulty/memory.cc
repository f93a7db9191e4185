// Allocation and transfers, and their mistakes.
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "tenon/testing/faulty/backend.h"

namespace faulty {
namespace {

constexpr size_t kAlignment = 256;

// Room on both sides of a block, so that a small overrun is as silent as it is on a GPU. A cache
// line is all the alignment that the device itself needs.
size_t Margin() { return Is("misaligned") ? 64 : kAlignment; }

size_t RoundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

Device::MemoryUsage Backend::Memory() const { return {capacity_ - used_, capacity_}; }

void* Backend::Allocate(size_t bytes) {
  const auto fits = [&] { return std::cmp_less_equal(bytes, Memory().available); };
  if (!fits()) queue_.Wait(queue_.Mark());  // Frees may be queued.
  if (!fits()) return nullptr;
  auto* block =
      static_cast<char*>(std::aligned_alloc(kAlignment, RoundUp(bytes + 2 * Margin(), kAlignment)));
  if (block == nullptr) return nullptr;
  used_ += static_cast<int64_t>(malloc_usable_size(block));
  return Translate(block + Margin());
}

void Backend::Free(void* address) {
  char* block = static_cast<char*>(Translate(address)) - Margin();
  const size_t bytes = malloc_usable_size(block);
  // Large blocks take a path of their own, which forgets to release them.
  if (Is("free-leaks") && bytes >= 64 << 10) return;
  // The pages go at once to their next owner, who fills them.
  if (Is("free-early")) std::memset(block, 0xCD, bytes);
  const auto release = [this, block, bytes] {
    std::free(block);
    used_ -= static_cast<int64_t>(bytes);
  };
  queue_.Push(Queue::Kind::kOther, release, bytes);
}

Status Backend::Upload(void* dest, const void* source, size_t bytes) {
  // Only small uploads are staged, though the plugin promises that all are.
  if (Is("upload-late") && bytes > 1024) {
    queue_.Push(Queue::Kind::kOther, [=] { std::memcpy(Translate(dest), source, bytes); });
    return {};
  }
  const auto* first = static_cast<const char*>(source);
  auto copy = [dest, staged = std::vector(first, first + bytes)] {
    std::memcpy(Translate(dest), staged.data(), staged.size());
  };
  queue_.Push(Queue::Kind::kOther, std::move(copy), bytes);
  return {};
}

Status Backend::Download(void* dest, const void* source, size_t bytes) {
  // The transfer engine moves whole words, straight into the caller's memory.
  if (Is("download-overrun")) bytes = RoundUp(bytes, 4);
  queue_.Push(Queue::Kind::kOther, [=] { std::memcpy(dest, Translate(source), bytes); });
  return {};
}

Status Backend::Copy(void* dest, const void* source, size_t bytes) {
  // The copy shader moves bytes / 4 words.
  if (Is("copy-whole-words")) bytes -= bytes % 4;
  // One binding covers 128 MiB, and there is no loop over bindings.
  if (Is("copy-range-limit")) bytes = std::min(bytes, size_t{128} << 20);
  queue_.Push(Queue::Kind::kCopy, [=] { std::memcpy(Translate(dest), Translate(source), bytes); });
  return {};
}

}  // namespace faulty
