// Every family of op, small and large, through the C++ API.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/benchmarks/harness.h"
#include "tenon/host/tensor.h"

namespace tenon::benchmarks {

// A variable's rows and their width, and how many rows one op touches.
struct Table {
  int64_t rows;
  int64_t width;
  int64_t touched;
};

inline constexpr int64_t kSizes[] = {16, 1 << 10, 1 << 16, 1 << 20, 1 << 24, 1 << 26};
inline constexpr int64_t kAdamSizes[] = {16, 1 << 16, 1 << 20, 1 << 24};
inline constexpr Table kTables[] = {{1 << 10, 16, 16}, {1 << 20, 64, 1 << 16}};

// As in "64K", and "64Kx64" for the rows touched.
std::string SizeName(int64_t count);
std::string SizeName(const Table& table);

// Random rows, the same on every call.
std::vector<int64_t> RowsFor(const Table& table);

void AddWorkloads(Device& device, std::vector<Entry>& entries);

}  // namespace tenon::benchmarks
