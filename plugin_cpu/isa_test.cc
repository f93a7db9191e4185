#include "tenon/plugin_cpu/isa.h"

#include <catch2/catch_test_macros.hpp>
#include <string>

namespace tenon::cpu {
namespace {

TEST_CASE("a limit only ever lowers the instruction set") {
  CHECK(*LimitIsa(Isa::kAvx512, "") == Isa::kAvx512);
  CHECK(*LimitIsa(Isa::kAvx512, "AVX2") == Isa::kAvx2);
  CHECK(*LimitIsa(Isa::kSse2, "avx512") == Isa::kSse2);
}

TEST_CASE("an unknown limit is refused with the choices") {
  CHECK(std::string(LimitIsa(Isa::kAvx2, "neon").status().message()) ==
        "TENON_CPU_ISA is 'neon', it must be sse2, avx2 or avx512");
}

}  // namespace
}  // namespace tenon::cpu
