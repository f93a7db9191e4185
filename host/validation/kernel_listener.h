// Reports which of a plugin's kernels run, for conformance's list of untested kernels.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tenon/kernel_api/dtype.h"

namespace tenon::validation {

// Receives the op and the dtype constraints that a kernel was registered with, on the thread that
// is about to run it.
using KernelListener = std::function<void(
    std::string_view op, std::span<const std::pair<std::string, DType>> constraints)>;

// Requires the validation layer. No kernel may be running.
void SetKernelListener(KernelListener listener);

}  // namespace tenon::validation
