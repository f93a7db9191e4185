// Knows which of a kind of handle are live, so that a leak or a second delete can be named.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "tenon/host/internal/fork.h"

namespace tenon::validation {

// Thread-safe.
template <class Handle>
class HandleLedger {
 public:
  // `owner` stands for the run of a kernel that took the handle, and may be null.
  void Add(Handle* handle, const void* owner) {
    const std::lock_guard lock(mutex_);
    live_[handle] = owner;
    if (owner != nullptr) ++held_[owner];
  }

  // False if the handle is not live. A deleted handle lingers, empty, so that no new one takes its
  // address.
  bool Delete(Handle* handle) {
    Handle contents;  // Destroyed after the lock is released.
    const std::lock_guard lock(mutex_);
    const auto entry = live_.extract(handle);
    if (entry.empty()) return false;
    if (entry.mapped() != nullptr && --held_[entry.mapped()] == 0) held_.erase(entry.mapped());
    std::swap(contents, *handle);
    deleted_.emplace_back(handle);
    if (deleted_.size() > kLingering) deleted_.pop_front();
    return true;
  }

  bool HoldsAny(const void* owner) const {
    const std::lock_guard lock(mutex_);
    return held_.contains(owner);
  }

  // Passes each handle that `owner` still holds to `heir`, and calls `visit` with the handle and
  // with how many the heir then holds.
  template <class Visit>
  void Bequeath(const void* owner, const void* heir, Visit visit) {
    const std::lock_guard lock(mutex_);
    if (held_.erase(owner) == 0) return;
    for (auto& [handle, holder] : live_) {
      if (holder != owner) continue;
      holder = heir;
      visit(*handle, ++held_[heir]);
    }
  }

  // By all owners.
  int CountHeld() const {
    const std::lock_guard lock(mutex_);
    int count = 0;
    for (const auto& [owner, held] : held_) count += held;
    return count;
  }

 private:
  static constexpr size_t kLingering = 1 << 14;

  mutable internal::ForkSafeMutex mutex_;
  absl::flat_hash_map<Handle*, const void*> live_;
  absl::flat_hash_map<const void*, int> held_;
  std::deque<std::unique_ptr<Handle>> deleted_;
};

}  // namespace tenon::validation
