#version 450
// REGISTER_FOR = ('where', ['catchall'])
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(binding = 0) writeonly buffer Y { uint y[]; };
layout(push_constant) uniform Push { uvec3 size; };

void main() {
  const uvec3 at = gl_GlobalInvocationID;
  if (any(greaterThanEqual(at, size))) return;
  uint sum = 0;
  for (int axis = 0; axis < 3; ++axis) sum = 31 * sum + 7 * gl_WorkGroupID[axis] + gl_NumWorkGroups[axis];
  y[(at.z * size.y + at.y) * size.x + at.x] = sum + gl_GlobalInvocationID.x;
}
