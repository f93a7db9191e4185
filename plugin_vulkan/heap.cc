#include "tenon/plugin_vulkan/heap.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tenon/plugin_vulkan/placement.h"

namespace tenon::vulkan {
namespace {

// Other processes change the budget, and VMA asks for it anew at the start of a frame.
void RefreshBudget(const Gpu& gpu) { vmaSetCurrentFrameIndex(gpu.allocator(), 0); }

}  // namespace

uint64_t Heap::Available() {
  const std::lock_guard lock(blocks_mutex_);
  if (closed_) return 0;
  RefreshBudget(gpu_);
  std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets = {};
  vmaGetHeapBudgets(gpu_.allocator(), budgets.data());
  const VmaBudget& heap = budgets[TensorHeap(gpu_.adapter())];
  return heap.budget - std::min(heap.usage, heap.budget);
}

uint64_t Heap::Total() const { return gpu_.adapter().heap_bytes[TensorHeap(gpu_.adapter())]; }

Address Heap::Allocate(uint64_t bytes) {
  std::optional<Allocation> allocation = Place(bytes);
  if (!allocation.has_value()) return 0;
  const Address address = allocation->region().address;
  const std::lock_guard lock(allocations_mutex_);
  allocations_.emplace(address, *std::move(allocation));
  return address;
}

std::optional<Allocation> Heap::Place(uint64_t bytes) {
  const std::lock_guard lock(blocks_mutex_);
  if (closed_ || bytes > MaxTensorBytes(gpu_.adapter())) return std::nullopt;
  for (size_t tries = shared_blocks_.size(); tries > 0; --tries, ++next_block_) {
    next_block_ %= shared_blocks_.size();
    std::shared_ptr<Block> block = shared_blocks_[next_block_].lock();
    if (block == nullptr) continue;
    if (auto allocation = Allocation::From(std::move(block), bytes)) return allocation;
  }
  return PlaceInNewBlock(bytes);
}

std::optional<Allocation> Heap::PlaceInNewBlock(uint64_t bytes) {
  newest_ = nullptr;
  std::erase_if(shared_blocks_, [](const auto& block) { return block.expired(); });
  RefreshBudget(gpu_);
  for (const uint64_t size : BlockSizesFor(gpu_.adapter(), bytes)) {
    std::shared_ptr<Block> block;
    try {
      block = std::make_shared<Block>(gpu_, size);
    } catch (const vk::SystemError&) {
      continue;
    }
    if (size > bytes) {
      next_block_ = shared_blocks_.size();
      shared_blocks_.push_back(newest_ = block);
    }
    return Allocation::From(std::move(block), bytes);
  }
  return std::nullopt;
}

AllocationNode Heap::Release(Address address) {
  const std::lock_guard lock(allocations_mutex_);
  return allocations_.extract(address);
}

plugin::Result<Region> Heap::Find(Address address, uint64_t bytes) const {
  const std::lock_guard lock(allocations_mutex_);
  if (const auto after = allocations_.upper_bound(address); after != allocations_.begin()) {
    const Region& whole = std::prev(after)->second.region();
    const uint64_t skip = address - whole.address;
    if (skip <= whole.bytes && bytes <= whole.bytes - skip) return whole.Slice(skip, bytes);
  }
  return plugin::InvalidArgument("the ", bytes, " bytes at ", address,
                                 " are not within an allocation of this device");
}

void Heap::Close() {
  const std::lock_guard lock(blocks_mutex_);
  closed_ = true;
}

}  // namespace tenon::vulkan
