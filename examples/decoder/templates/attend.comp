#version 450
#include "common.glslh"

// One workgroup for each head. It takes 64 positions at a time, and rescales what it has so far.
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) readonly buffer Q { float q[]; };
layout(binding = 2) readonly buffer Keys { float keys[]; };
layout(binding = 3) readonly buffer Values { float values[]; };
layout(push_constant) uniform Push { uint heads; uint size; uint length; };

const float LOWEST = -3.0e38;
shared float shares[64];

void main() {
  const uint head = gl_WorkGroupID.x * size, row = heads * size;
  float top = LOWEST, total = 0.0;
  for (uint first = 0; first < length; first += 64) {
    const uint count = min(length - first, 64);
    float score = LOWEST;
    if (ME < count) {
      score = 0.0;
      for (uint i = 0; i < size; ++i) score += q[head + i] * keys[(first + ME) * row + head + i];
      score *= inversesqrt(float(size));
    }
    const float new_top = max(top, reduce(score, true)), fade = exp(top - new_top);
    top = new_top;
    shares[ME] = exp(score - top);
    total = total * fade + reduce(shares[ME], false);
    MY_SHARE(i, size) {
      float sum = y[head + i] * fade;
      for (uint p = 0; p < count; ++p) sum += shares[p] * values[(first + p) * row + head + i];
      y[head + i] = sum;
    }
  }
  MY_SHARE(i, size) y[head + i] /= total;
}
