// What a shader is given. shaders/interface.glsl declares the same things for GLSL.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "tenon/plugin_vulkan/hazards.h"
#include "tenon/variable_ops/rules/rule.h"

namespace tenon::vulkan {

// Every device allows these sizes.
inline constexpr uint32_t kGroupBytes = 128 * kBlockBytes;
inline constexpr uint32_t kMaxGroups = 65'535;
inline constexpr uint32_t kMaxDispatchBytes = kMaxGroups * kGroupBytes;

// The host-visible memory that a batch has for tables and transfers.
inline constexpr size_t kStagingBytes = size_t{4} << 20;

enum class Form : uint32_t { kDense, kList, kScatter, kGather };

struct Buffers {
  std::array<Address, plugin::kMaxSlots> slots;
  Address source;
  Address operand;
};

// How a shader is specialized for a call.
struct Variant {
  Form form;
  bool aligned = true;      // Every block's address is a multiple of kBlockBytes.
  bool whole_words = true;  // Every block starts and ends between 32-bit words.

  // These give up what does not hold for `bytes` at each of the buffers, or for rows of that size.
  void Allow(const Buffers& buffers, uint64_t bytes);
  void AllowRows(const Buffers& buffers, uint64_t row_bytes);

  auto operator<=>(const Variant&) const = default;
};

// A rule's scalars, as an array of floats or of doubles.
using PackedScalars = std::array<std::byte, sizeof(plugin::Scalars)>;

// The push constants.
struct Arguments {
  Buffers buffers;
  Address table;   // Set once the table is staged.
  uint32_t bytes;  // In each buffer, or in each row.
  uint32_t count;  // Of pieces or rows.
  PackedScalars scalars;
};
static_assert(sizeof(Arguments) == 128, "Vulkan promises no more");

// A use of each of the Buffers.
struct Footprint {
  std::array<Access, plugin::kMaxSlots> slots;
  Access source;
  Access operand;
};

struct Dispatch {
  Arguments arguments;
  uint32_t groups;
  std::vector<std::byte> table;  // At most kStagingBytes.
  Footprint footprint;
  uint32_t repeats = 0;  // Indices that wait their turn, behind others that name the same row.

  template <class Entry>
  void AppendToTable(std::span<const Entry> entries) {
    const std::span<const std::byte> bytes = std::as_bytes(entries);
    table.insert(table.end(), bytes.begin(), bytes.end());
  }
};

// One call of a primitive. All of it is worked out before any of it is queued, so that a call which
// fails has changed nothing.
struct Plan {
  Variant variant;
  std::pmr::vector<Dispatch> dispatches;
};

inline Address AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <class Integer>
constexpr Integer DivideRoundingUp(Integer dividend, std::type_identity_t<Integer> divisor) {
  return (dividend + divisor - 1) / divisor;
}

// The buffers `offset` bytes further on. Null slots stay null.
Buffers Advance(Buffers buffers, uint64_t offset);
PackedScalars PackScalars(const plugin::Scalars& scalars, DType dtype);

// The part of a gather or a scatter that one dispatch does: `bytes` from `column` on, of the rows
// that `count` indices name. Either the rows are whole or there is only one.
struct Tile {
  size_t first_index;
  uint32_t count;
  uint64_t column;
  uint32_t bytes;

  bool operator==(const Tile&) const = default;
};

// Cuts `indices` rows into tiles of at most `max_count`, in the order of the indices.
std::vector<Tile> TileRows(size_t indices, uint64_t row_bytes, uint32_t max_count);
uint32_t GroupsForRows(uint32_t count, uint32_t bytes);

}  // namespace tenon::vulkan
