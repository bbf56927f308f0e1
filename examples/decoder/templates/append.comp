#version 450
layout(local_size_x = 64) in;

layout(binding = 0) writeonly buffer Cache { float cache[]; };
layout(binding = 1) readonly buffer Row { float row[]; };
layout(push_constant) uniform Push { uint size; uint pos; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i < size) cache[pos * size + i] = row[i];
}
