#version 450
#extension GL_EXT_shader_16bit_storage : require
#include "common.glslh"

// A matrix of 4-bit weights times a vector. A word has 8 weights, and 4 words share a scale.
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { vec4 x[]; };
layout(binding = 2) readonly buffer Words { uint words[]; };
layout(binding = 3) readonly buffer Scales { float16_t scales[]; };
layout(push_constant) uniform Push { uint row_words; };

vec4 weights(uint bits) { return vec4((uvec4(bits) >> uvec4(0, 4, 8, 12)) & 15) - 8.0; }

void main() {
  const uint row = gl_WorkGroupID.x;
  float sum = 0.0;
  MY_SHARE(i, row_words) {
    const uint at = row * row_words + i, word = words[at];
    sum += float(scales[at / 4]) * (dot(weights(word), x[2 * i]) + dot(weights(word >> 16), x[2 * i + 1]));
  }
  sum = reduce(sum, false);
  if (ME == 0) y[row] = sum;
}
