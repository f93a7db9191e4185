#include "tenon/plugin_cpu/isa.h"

#include <algorithm>
#include <cctype>

namespace tenon::cpu {

std::string_view NameOf(Isa isa) {
  constexpr std::string_view kNames[] = {"sse2", "avx2", "avx512"};
  return kNames[static_cast<int>(isa)];
}

Isa SupportedIsa() {
  if (__builtin_cpu_supports("x86-64-v4")) return Isa::kAvx512;
  return __builtin_cpu_supports("x86-64-v3") ? Isa::kAvx2 : Isa::kSse2;
}

plugin::Result<Isa> LimitIsa(Isa supported, std::string_view limit) {
  if (limit.empty()) return supported;
  for (const Isa isa : {Isa::kSse2, Isa::kAvx2, Isa::kAvx512}) {
    if (std::ranges::equal(limit, NameOf(isa), {}, [](unsigned char c) { return std::tolower(c); }))
      return std::min(isa, supported);
  }
  return plugin::InvalidArgument("TENON_CPU_ISA is '", limit, "', it must be sse2, avx2 or avx512");
}

}  // namespace tenon::cpu
