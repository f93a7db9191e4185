// Repeats an op on the reference, from the same inputs, and compares the results.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/internal/context.h"
#include "tenon/reference/array.h"

namespace tenon::validation {

class Shadow {
 public:
  // Copies the inputs, before the kernel runs.
  absl::Status Start(const TF_OpKernelContext& ctx);
  // After it has succeeded: returns the difference, or empty text. An op that the reference lacks
  // has none.
  absl::StatusOr<std::string> Finish(const TF_OpKernelContext& ctx);

 private:
  std::vector<reference::Array> inputs_;  // For a variable, its value.
};

}  // namespace tenon::validation
