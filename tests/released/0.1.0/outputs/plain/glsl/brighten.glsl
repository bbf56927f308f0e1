#version 450
layout(binding = 0, rgba32f) writeonly uniform image2D target;
layout(binding = 1) uniform sampler2D source;

void main() {
  const ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  imageStore(target, at, 2.0 * texelFetch(source, at, 0));
}
