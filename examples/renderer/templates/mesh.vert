#version 450
// A square of two triangles, in the middle of the picture.
layout(location = 0) out vec2 uv;
$if LIT:
  layout(location = 1) out vec3 normal;
$if MOVE:
  layout(push_constant) uniform Push { vec2 offset; };

void main() {
  uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
  vec2 position = uv - 0.5;
  $if MOVE:
    position += offset;
  $if LIT:
    normal = vec3(0, 0, 1);
  gl_Position = vec4(position, 0, 1);
}
