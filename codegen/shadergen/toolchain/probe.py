"""Shaders of our own, which show what a compiler or its library does."""

from __future__ import annotations

from functools import partial

from shadergen.diagnostics import Location
from shadergen.model.jobs import Flags, Job, Staged
from shadergen.storage import digest

# Work for many passes: inlining, unrolling, scalar replacement, folding, dead code.
_TEXT = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int COUNT = 3;
layout(constant_id = 2) const int UNUSED = 4;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(binding = 1) buffer Unused { float unused[]; };
struct Pair { vec4 sum; int steps[2]; };
shared float common_value;

float pick(float x, inout Pair pair) {
    if (x < 0.0) return -x * 2.0 * 3.0;
    pair.steps[1] += 1;
    return x > 1.0 ? x + 0.0 : sqrt(x);
}

void main() {
    uint at = gl_GlobalInvocationID.x;
    Pair pair = Pair(vec4(0.0), int[2](0, 0));
    [[unroll]] for (int i = 0; i < 4; ++i) pair.sum[i] = pick(data[at][i], pair);
    for (int i = 0; i < COUNT; ++i) {
        if (false) unused[0] = 1.0;
        switch (i) {
            case 0: continue;
            case 1: common_value = pair.sum.x; break;
            default: pair.sum += data[at + 1] * data[at + 1];
        }
    }
    barrier();
    data[at] = pair.sum * common_value + float(pair.steps[1]);
}
"""
_NAME = "shadergen-probe.glsl"  # no shader's name has a dash


def job_of(text: str, flags: Flags) -> Job:
    return Job(Staged(_NAME, _NAME, text, digest(text), partial(Location, _NAME), {}), (), flags)


def probe_job(like: Flags) -> Job:
    return job_of(_TEXT, like._replace(stage="comp"))
