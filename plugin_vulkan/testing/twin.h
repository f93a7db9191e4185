// Runs each primitive twice, on a device and on the host, and compares all of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tenon/kernel_api/dtype.h"
#include "tenon/plugin_vulkan/backend.h"
#include "tenon/variable_ops/backend.h"

namespace tenon::vulkan {

// A rule on a dtype, as a shader and as ScalarMath.
struct TwinRule {
  // Defined for Arithmetic and Optimizers.
  template <class Rules>
  static TwinRule Find(int rule, DType dtype);

  Routine routine;
  void (*on_host)(const plugin::Scalars&, const plugin::Segment&);
};

// An array of one dtype, with a copy on the device. Its methods take addresses in the host's copy.
class Twin {
 public:
  enum class Placement { kAligned, kUnaligned };

  // Take leaves these at the front.
  static constexpr size_t kGuardBytes = 64;

  Twin(Backend& backend, DType dtype, std::vector<std::byte> contents);
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;
  ~Twin() { backend_.Free(device_); }

  // The next `count` elements. Unaligned ones follow the last with no gap, or with one of a few
  // elements, so that tensors share words and start at every offset into a block.
  void* Take(int64_t count, Placement placement);
  plugin::Slots TakeSlots(const TwinRule& rule, int64_t count, Placement placement);

  void Map(const TwinRule& rule, const plugin::Scalars& scalars,
           std::vector<plugin::Segment> segments);
  void Scatter(const TwinRule& rule, const plugin::Scalars& scalars, plugin::RowUpdate update);
  void Gather(plugin::RowCopy copy);

  // Fails the test unless every element has the same bits on both sides, is NaN on both, or
  // differs by less than `tolerance` * (1 + its magnitude).
  void CheckSame(double tolerance = 0);

 private:
  void* OnDevice(const void* address) const;
  plugin::Slots OnDevice(plugin::Slots slots) const;

  Backend& backend_;
  DType dtype_;
  std::vector<std::byte> host_;
  std::byte* device_;
  size_t taken_bytes_ = kGuardBytes;
  int takes_ = 0;
};

enum class Values {
  kModerate,  // Floating values are near 1 in size, and mostly positive.
  kExtreme,   // With zeros, infinities and NaNs, but nothing that leads to a subnormal float.
};

// The same elements on every run. Integers cover their range, with many at its ends, and are not 0.
std::vector<std::byte> RandomElements(DType dtype, size_t count, Values values);

}  // namespace tenon::vulkan
