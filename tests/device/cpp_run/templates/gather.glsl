#version 450
layout(constant_id = 0) const int COUNT = 1;
layout(constant_id = 1) const int WORDS = 1;
layout(binding = 0) writeonly buffer Y { float y[WORDS]; };
layout(binding = 1) readonly buffer X { float x; } parts[COUNT + 1];
layout(binding = 2) uniform Block { float gain; };
shared float kept[WORDS];

void main() {
  kept[0] = parts[0].x + parts[COUNT].x;
  y[0] = gain * kept[0];
}
