#include "tenon/plugin_cpu/backend.h"

#include <cpuid.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "tenon/plugin_cpu/cache.h"

namespace tenon::cpu {
namespace {

constexpr size_t kHugePage = 2 << 20;

std::string ProcessorName() {
  unsigned words[13] = {};
  for (size_t leaf = 0; leaf < 3; ++leaf) {
    unsigned* out = &words[4 * leaf];
    __get_cpuid(0x8000'0002 + leaf, &out[0], &out[1], &out[2], &out[3]);
  }
  std::string name = reinterpret_cast<const char*>(words);
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

}  // namespace

Backend::Description Backend::Describe() const {
  const int threads = team_.size();
  return {plugin::Text(ProcessorName(), " (", NameOf(isa_), ", ", threads,
                       threads == 1 ? " thread)" : " threads)"),
          __builtin_cpu_is("amd")     ? "AMD"
          : __builtin_cpu_is("intel") ? "Intel"
                                      : ""};
}

// The system's count of free pages leaves out its file cache, and would make TensorFlow's limit
// tiny.
Backend::MemoryUsage Backend::Memory() const {
  const int64_t total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return {total, total};
}

// TensorFlow asks only for huge regions, so those alone need its alignment.
void* Backend::Allocate(size_t bytes) {
  void* address = nullptr;
  const bool is_huge = bytes >= kHugePage;
  if (posix_memalign(&address, is_huge ? kHugePage : kCacheLine, bytes) != 0) return nullptr;
  if (is_huge) madvise(address, bytes, MADV_HUGEPAGE);
  return address;
}

void Backend::Free(void* address) { std::free(address); }

plugin::Status Backend::Copy(void* dest, const void* source, size_t bytes) {
  const auto count = static_cast<int64_t>(bytes);
  const bool streams = IsWorthStreaming(dest, count);
  team_.For(count, kCacheLine, 2 * count, [=](int64_t begin, int64_t end) {
    char* to = static_cast<char*>(dest) + begin;
    const char* from = static_cast<const char*>(source) + begin;
    if (streams) {
      Stream(to, from, end - begin);
      _mm_sfence();
    } else {
      std::memcpy(to, from, end - begin);
    }
  });
  return {};
}

}  // namespace tenon::cpu
