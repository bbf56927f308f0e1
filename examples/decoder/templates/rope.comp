#version 450
layout(local_size_x = 64) in;

// Turns each pair of a head's numbers by an angle that grows with the position.
layout(binding = 0) writeonly buffer Y { vec2 y[]; };
layout(binding = 1) readonly buffer X { vec2 x[]; };
layout(push_constant) uniform Push { uint pairs; uint head_pairs; uint pos; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i >= pairs) return;
  const float angle = pos * pow(10000.0, -float(i % head_pairs) / head_pairs);
  y[i] = mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * x[i];
}
