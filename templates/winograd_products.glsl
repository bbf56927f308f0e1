#version 450
// REGISTER_FOR = ('winograd_products', ['catchall'])
#include "grid.glslh"

// Step 3 of conv2d_winograd: 16 matrix products, [O, C] by [C, tiles].
layout(binding = 0) writeonly buffer Products { float products[]; };
layout(binding = 1) readonly buffer Filters { float filters[]; };
layout(binding = 2) readonly buffer Tiles { float tiles[]; };
layout(push_constant) uniform Sizes { uint tile_count; uint in_channels; uint out_channels; };

void main() {
  FOR_EACH(i, 16 * out_channels * tile_count) {
    uint row = i;
    const uint tile = take(row, tile_count);
    const uint matrix = row / out_channels;
    float sum = 0.0;
    for (uint c = 0; c < in_channels; ++c) {
      sum += filters[row * in_channels + c] * tiles[(matrix * in_channels + c) * tile_count + tile];
    }
    products[i] = sum;
  }
}
