#version 450
// REGISTER_FOR = ('typed', ['catchall'])
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(constant_id = 3) const float GAIN = 1;
layout(constant_id = 4) const bool FLAG = false;
layout(constant_id = 5) const int64_t WIDE = 0;
layout(constant_id = 6) const int16_t NARROW = 0s;
layout(binding = 0) writeonly buffer Y { double y[]; };
layout(set = 2, binding = 1) writeonly buffer Z { int64_t z[]; };
layout(binding = 3) uniform Block { mat2x3 m; layout(row_major) mat3x2 r; float list[2]; };
layout(push_constant) uniform Push { float16_t h; int8_t tiny; double d; uint64_t big; };

void main() {
  const double all[] = {GAIN, FLAG ? 1 : 0, h, d, m[0][1], m[1][2], r[0][1], r[2][0], list[1]};
  for (int i = 0; i < 9; ++i) y[i] = all[i];
  z[0] = WIDE;
  z[1] = int64_t(big);
  z[2] = tiny;
  z[3] = NARROW;
}
