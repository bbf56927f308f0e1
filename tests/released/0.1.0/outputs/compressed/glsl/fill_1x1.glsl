#version 450
/*
 * TILE_SIZE = (1, 1, 1)
 * WEIGHT_STORAGE = TEXTURE_2D
 * BIAS_STORAGE = BUFFER
 * AUTHOR = lab
 * REGISTER_FOR = ('fill', ['mali', 'adreno+small'])
 */
layout(local_size_x = 8) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) uniform Settings { vec2 range; float steps[2]; } settings;
layout(constant_id = 3) const int BIAS = 7;

void main() {
  y[gl_GlobalInvocationID.x] = settings.range.x;
}
