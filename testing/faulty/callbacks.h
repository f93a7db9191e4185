// Mistakes in the callbacks that the SDK would otherwise supply.
#pragma once

#include "tenon/kernel_api/c/platform.h"

namespace faulty {

void ApplyExecutorFault(SP_StreamExecutor& executor);
void ApplyPlatformFault(SP_PlatformFns& functions);

}  // namespace faulty
