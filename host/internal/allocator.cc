#include "tenon/host/internal/allocator.h"

#include <algorithm>
#include <bit>
#include <mutex>

namespace tenon::internal {

size_t SizeClass(size_t bytes) {
  const size_t step = std::max<size_t>(64, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

Block CachingAllocator::Allocate(size_t bytes) {
  Block block = {.bytes = SizeClass(bytes)};
  std::unique_lock lock(mutex_);
  if (const auto bin = cache_.find(block.bytes); bin != cache_.end() && !bin->second.empty()) {
    block.address = bin->second.back();
    bin->second.pop_back();
    usage_.cached -= block.bytes;
    CountAllocation(block.bytes);
    return block;
  }
  const size_t needed = usage_.in_use + block.bytes;
  const bool hoarding =
      (needed + usage_.cached) / 2 > std::max(usage_.peak, needed) + kSlackBytes / 2;
  lock.unlock();

  if (!hoarding) block.address = acquire_(block.bytes);
  if (block.address == nullptr) {
    ReleaseCache();
    block.address = acquire_(block.bytes);
  }
  if (block.address == nullptr && bytes < block.bytes) block = {acquire_(bytes), bytes};
  if (block.address == nullptr) return {};
  lock.lock();
  CountAllocation(block.bytes);
  return block;
}

void CachingAllocator::CountAllocation(size_t bytes) {
  ++usage_.allocations;
  usage_.in_use += bytes;
  usage_.peak = std::max(usage_.peak, usage_.in_use);
}

void CachingAllocator::Free(Block block) {
  if (block.address == nullptr) return;
  const std::lock_guard lock(mutex_);
  cache_[block.bytes].push_back(block.address);
  usage_.in_use -= block.bytes;
  usage_.cached += block.bytes;
}

void CachingAllocator::ReleaseCache() {
  const std::lock_guard releasing(releasing_);
  std::vector<Block> blocks;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [bytes, addresses] : cache_) {
      for (void* address : addresses) blocks.push_back({address, bytes});
    }
    cache_.clear();
    usage_.cached = 0;
  }
  if (!blocks.empty()) release_(blocks);
}

CachingAllocator::Usage CachingAllocator::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace tenon::internal
