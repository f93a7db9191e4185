// What every shader is given. dispatch.h declares the same things for C++.
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_memory_scope_semantics : require

// An invocation works on one block of each buffer, whatever the dtype.
#define Block uvec4
const uint kBlockBytes = 16;
layout(local_size_x = 128) in;

const uint kDense = 0;
const uint kList = 1;
const uint kScatter = 2;

layout(constant_id = 0) const uint kForm = kDense;
layout(constant_id = 1) const bool kAligned = false;  // Every block's address is a multiple of 16.
layout(constant_id = 2) const bool kWholeWords = false;  // No block starts or ends within a word.
layout(constant_id = 3) const uint kRule = 0;
layout(constant_id = 4) const uint kSlots = 1;

// Two words, since not every device has 64-bit integers.
#define Address uvec2

struct Buffers {
  Address slot[4];
  Address source;
  Address operand;
};

layout(push_constant, std430) uniform Arguments {
  Buffers buffers;
  Address table;
  uint bytes;
  uint count;
#ifdef S
  S scalar[8];
#endif
}
arguments;

Address Advance(Address address, uvec2 offset) {
  uint carry;
  const uint low = uaddCarry(address.x, offset.x, carry);
  return Address(low, address.y + offset.y + carry);
}

Address Advance(Address address, uint offset) { return Advance(address, uvec2(offset, 0)); }

// In a dispatch over `count` rows of `bytes` each: which row this invocation has, and which bytes.
struct Cell {
  uint row;
  uint column;
  uint bytes;
};

Cell OwnCell() {
  const uint blocks_in_row = (arguments.bytes + kBlockBytes - 1) / kBlockBytes;
  const uint column = gl_GlobalInvocationID.x % blocks_in_row * kBlockBytes;
  return Cell(gl_GlobalInvocationID.x / blocks_in_row, column,
              min(arguments.bytes - column, kBlockBytes));
}
