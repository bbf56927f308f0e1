#version 450
#define GAIN 2

#define HALF 0.5
#line 1 // as written
struct Light { vec2 range; mat2 turn; };
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) uniform Settings { Light light; } settings;
layout(push_constant) uniform Push { float bias; };

void main() { y[gl_GlobalInvocationID.x] *= GAIN; y[gl_GlobalInvocationID.x] += bias + HALF * settings.light.range.y; }
