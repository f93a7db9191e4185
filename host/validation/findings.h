// Collects what the layer finds.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace tenon::validation {

void PrintFindings(bool print);

// Records a finding, and returns it as an error.
absl::Status Report(const std::string& finding);

}  // namespace tenon::validation
