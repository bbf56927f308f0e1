#version 450
#include "common.glslh"

layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) readonly buffer Gain { float gain[]; };
layout(push_constant) uniform Push { uint size; };

void main() {
  float squares = 0.0;
  MY_SHARE(i, size) squares += x[i] * x[i];
  const float scale = inversesqrt(reduce(squares, false) / size + 1e-5);
  MY_SHARE(i, size) y[i] = x[i] * scale * gain[i];
}
