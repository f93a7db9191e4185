// Selects one mutant at run time, so that one compile serves them all. instrument.py rewrites each
// mutated expression as `TN_IS_MUTANT(id) ? mutated : original`.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <type_traits>

#define TN_IS_MUTANT(id) ::tenon::mutation::IsMutantActive(id)
// For constexpr functions only. Elsewhere the compiler would fold it in a constant's initializer.
#define TN_IS_MUTANT_AT_RUN_TIME(id) (!std::is_constant_evaluated() && TN_IS_MUTANT(id))

namespace tenon::mutation {

inline constexpr size_t kMaxMutantCount = 8192;

// Maps the file that TENON_MUTANT_HITS names, which has one byte for each mutant. A byte becomes 1
// when execution reaches that mutant's expression. Returns null if the variable is not set.
inline unsigned char* MapHitFlags() {
  const char* path = std::getenv("TENON_MUTANT_HITS");
  if (path == nullptr) return nullptr;
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  if (file < 0) return nullptr;
  void* flags = ftruncate(file, kMaxMutantCount) == 0
                    ? mmap(nullptr, kMaxMutantCount, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
  close(file);
  return flags == MAP_FAILED ? nullptr : static_cast<unsigned char*>(flags);
}

// Returns TENON_MUTANT, or -1 for the original code.
inline long ReadActiveMutant() {
  const char* id = std::getenv("TENON_MUTANT");
  return id == nullptr ? -1 : std::strtol(id, nullptr, 10);
}

inline unsigned char* const hit_flags = MapHitFlags();
inline const long active_mutant = ReadActiveMutant();

inline bool IsMutantActive(long id) {
  if (hit_flags != nullptr) std::atomic_ref(hit_flags[id]).store(1, std::memory_order_relaxed);
  return id == active_mutant;
}

}  // namespace tenon::mutation
