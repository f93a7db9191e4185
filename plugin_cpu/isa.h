// The instruction sets that the rules are compiled for.
#pragma once

#include <string_view>

#include "tenon/kernel_api/status.h"

namespace tenon::cpu {

// x86-64, x86-64-v3 and x86-64-v4.
enum class Isa { kSse2, kAvx2, kAvx512 };

std::string_view NameOf(Isa isa);

// The best that this processor and system support.
Isa SupportedIsa();

// `supported`, lowered to `limit`, which is a name in any letter case, or empty.
plugin::Result<Isa> LimitIsa(Isa supported, std::string_view limit);

}  // namespace tenon::cpu
