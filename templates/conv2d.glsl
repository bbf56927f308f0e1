#version 450
/*
 * TILE_SIZE = (1, 1, 1)
 * WEIGHT_STORAGE = BUFFER
 * BIAS_STORAGE = BUFFER
 * REGISTER_FOR = ('conv2d', ['catchall'])
 */
#define T float
#include "conv2d.glslh"
