#version 450
layout(location = 0) in vec2 uv;
$if LIT:
  layout(location = 1) in vec3 normal;
  struct Light { vec3 direction; float power; };
  layout(binding = 0) uniform Scene { Light sun; };
layout(location = 0) out vec4 pixel;

void main() {
  vec3 color = vec3(1, 0, 0);
  $if STRIPES:
    color.g = step(0.5, fract(4 * uv.x));
  $if LIT:
    color *= sun.power * max(dot(normal, sun.direction), 0);
  $if FOG:
    color = mix(color, vec3(1), 0.2);
  pixel = vec4(color, 1);
}
