// Facts about a plugin that explain whether it loads. Nothing here loads one.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/host/imports.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon {

struct Linkage {
  std::vector<std::string> entry_points;
  std::vector<std::string> libraries;
  std::string glibc;  // The oldest that will do, as in "2.28". Empty if any will.
  Imports imports;
};

// Reads the file and the libraries that it needs, and runs none of them.
absl::StatusOr<Linkage> ReadLinkage(const std::filesystem::path& file);

// One entry for each library that uses TensorFlow and that a plugin has passed to dlopen.
std::vector<Imports> ListDlopenImports();

// If this process is crashing because a plugin used a symbol that the host lacks, text such as
// "called TFE_NewOp, which Tenon's host lacks". Otherwise null. Async-signal-safe.
const char* GetFatalSymbolUse();

// Returns `symbol` unchanged unless it is a mangled C++ name.
std::string DemangleSymbol(const std::string& symbol);

// The versions of TensorFlow whose struct sizes the host knows.
enum class TensorFlowVersion { k2_19, k2_22 };

// The structs that the device's plugin has written past the end of, the device's own included. The
// sizes are those of the version that the plugin was built for, going by its `struct_size` values.
std::vector<std::string_view> FindOverruns(const Device& device);

// From 2.22, TensorFlow aborts if a region for its allocator has less.
inline constexpr size_t kRegionAlignment = 256;

// Allocates a few such regions, and frees them. Returns the callbacks that misaligned one.
std::vector<std::string_view> FindMisaligned(const Device& device);

// Whether the host or a loaded plugin defines the op.
bool IsKnownOp(const std::string& name);

// Like NameOf, but also for the dtypes that the host has no tensors of, as in "qint8".
std::string GetDTypeName(DType dtype);

}  // namespace tenon
