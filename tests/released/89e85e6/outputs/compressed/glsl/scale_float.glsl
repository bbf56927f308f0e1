#version 450
#define GAIN 2
#define WIDTH 1

#define HALF 0.5
#line 1 // as written
layout(local_size_x_id = 0) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Push { uint count; float factor; };

void main() {
  const uint first = gl_GlobalInvocationID.x * WIDTH;
  for (uint i = first; i < min(first + WIDTH, count); ++i) y[i] = x[i] * factor;
}
