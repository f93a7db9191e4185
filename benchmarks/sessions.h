// Steps of a session, and initializing one.
#pragma once

#include <vector>

#include "tenon/benchmarks/harness.h"

namespace tenon::benchmarks {

void AddSessionWorkloads(Device& device, std::vector<Entry>& entries);

// Graphs of 1,000 to 100,000 nodes, whose cost is the session's and not the device's.
void AddGraphWorkloads(Device& device, std::vector<Entry>& entries);

}  // namespace tenon::benchmarks
