#version 450
#define GAIN 2

#define HALF 0.5
#line 1 // as written
#extension GL_ARB_shader_clock : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Y { uvec2 ticks; };

void main() { ticks = clock2x32ARB(); }
