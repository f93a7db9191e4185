// An add or a step of Adam in the plugin's form, with nothing else: one vec4 for each invocation,
// at addresses from push constants.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 128) in;

const uint kAdd = 2;
const uint kAddSnapshot = 3;
const uint kAdam = 4;
layout(constant_id = 0) const uint kWork = kAdd;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Floats { vec4 at[]; };

layout(push_constant, std430) uniform Arguments {
  Floats var;
  Floats operand;
  Floats m;  // Or the new buffer of an add.
  Floats v;
};

void main() {
  const uint i = gl_GlobalInvocationID.x;
  const vec4 grad = operand.at[i];
  if (kWork == kAdam) {
    const vec4 mean = mix(m.at[i], grad, 0.1);
    const vec4 square = mix(v.at[i], grad * grad, 0.001);
    m.at[i] = mean;
    v.at[i] = square;
    var.at[i] -= mean * 0.001 / (sqrt(square) + 1e-7);
  } else if (kWork == kAddSnapshot) {
    m.at[i] = var.at[i] + grad;
  } else {
    var.at[i] += grad;
  }
}
