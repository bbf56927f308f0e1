#version 450
// REGISTER_FOR = ('tally', ['catchall'])
// SUBGROUP_SIZE = 8
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Bins { uint bins[]; };
layout(binding = 1) buffer X { uint x[]; };
layout(binding = 1) readonly buffer Fours { uvec4 fours[]; };
layout(push_constant) uniform Push { uint count; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  x[i] += 1;
  atomicAdd(bins[x[i] % 5], gl_SubgroupSize + fours[count / 4].w);  // the last is padding
}
