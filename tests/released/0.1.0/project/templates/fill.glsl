#version 450
/*
 * TILE_SIZE = (${W}, ${H}, 1)
 * WEIGHT_STORAGE = TEXTURE_2D
 * BIAS_STORAGE = BUFFER
 * AUTHOR = lab
 * REGISTER_FOR = $REGISTER_FOR
 */
layout(local_size_x = ${GROUP}) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) uniform Settings { vec2 range; float steps[2]; } settings;
layout(constant_id = 3) const int BIAS = 7;

void main() {
  $if W > 1:
    y[gl_GlobalInvocationID.x] = settings.range.y + settings.steps[1] + BIAS;
  $else:
    y[gl_GlobalInvocationID.x] = settings.range.x;
}
