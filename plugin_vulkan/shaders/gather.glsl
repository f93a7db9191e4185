// Copies `count` rows of `bytes` each to slot 0. The table holds each row's offset in the source.
#version 460

#include "interface.glsl"
#include "memory.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Offsets {
  uvec2 at[];
};

void main() {
  const Cell cell = OwnCell();
  if (cell.row >= arguments.count) return;
  const Address row = Advance(arguments.buffers.source, Offsets(arguments.table).at[cell.row]);
  const Address dest = Advance(arguments.buffers.slot[0], cell.row * arguments.bytes + cell.column);
  Store(dest, cell.bytes, Load(Advance(row, cell.column), cell.bytes));
}
