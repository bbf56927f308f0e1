#version 450
#include "common.h"
layout(binding = 0) buffer Y { T y[]; };
void main() { y[0] = T(RADIUS * STEP); }
