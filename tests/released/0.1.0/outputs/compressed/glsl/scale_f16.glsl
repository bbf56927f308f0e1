#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define T float16_t
#include "push.h"
layout(local_size_x_id = 0) in;
layout(binding = 0) writeonly buffer Y { T y[]; };
layout(binding = 1) readonly buffer X { T x[]; };

void main() {
  const uint first = gl_GlobalInvocationID.x * 1;
  if (first + 0 < count) y[first + 0] = T(float(x[first + 0]) * factor);
}
