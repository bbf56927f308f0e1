"""Seeded random compute shaders, with no undefined step and no race.

As a script, it runs an output's shaders on lavapipe and in the simulator, and lists what differs.
"""

import importlib
import json
import re
import sys
from random import Random

import numpy as np

import shadergen
from shadergen.runtime.device import Device

GROUP, GROUPS, SLOTS = 48, 3, 2
EXTENSIONS = "\n".join(
    f"#extension GL_KHR_shader_subgroup_{each} : require"
    for each in ("arithmetic", "ballot", "vote", "shuffle", "shuffle_relative", "clustered", "quad")
)
HEAD = f"""#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
{EXTENSIONS}
layout(local_size_x = {GROUP}) in;
layout(binding = 0) buffer Y {{ uvec4 y[]; }};
layout(binding = 1) readonly buffer X {{ uvec4 x[]; }};
layout(binding = 2) buffer Z {{ uint z[]; }};
#define T gl_LocalInvocationID.x
#define I gl_GlobalInvocationID.x
"""
FORMS = """
A + B; A - B; A * B; A / (B | 1u); A % (B | 1u); A & B; A | B; A ^ B; ~A; A << (B & 31u);
A >> (B & 31u); uint(int(A) >> (B & 31u)); uint(int(A) / int(B >> 1 | 1u)); uint(-int(A));
min(A, B); uint(max(int(A), int(B))); uint(abs(int(A))); uint(findMSB(A)); uint(findMSB(int(A)));
uint(findLSB(A)); uint(bitCount(A)); bitfieldReverse(A); bitfieldExtract(A, int(B & 15u), 9);
uint(bitfieldExtract(int(A), 3, int(B & 15u))); bitfieldInsert(A, B, 5, 11); (C ? A : B);
uint(uint8_t(A) * uint8_t(B)); uint(int(int16_t(A) - int16_t(B))); uint(int8_t(A) >> int8_t(3));
uint(uint64_t(A) * uint64_t(B) >> 29); uint(unpack8(A).z); pack32(u16vec2(A, B));
uint(float(A & 1023u) * 0.5); floatBitsToUint(float(int(A))); table[A % 5u]; v[A & 3u];
(uvec4(A, B, v.zx) + v.wzyx).z; pair.second[A & 1u]; helper(A, B); x[A % 100u].y
""".replace("\n", " ").split(";")
CONDITIONS = ["A < B", "int(A) >= int(B)", "(A & 3u) == 0u", "(C && C)", "(C || C)", "!(C)"]
TOGETHER = """
subgroupAdd(A); subgroupInclusiveMul(A); subgroupExclusiveAdd(A); uint(subgroupMin(int(A)));
subgroupExclusiveMax(A); subgroupXor(A); subgroupInclusiveAnd(A); subgroupBroadcastFirst(A);
uint(subgroupElect()); uint(subgroupAny(C)); uint(subgroupAll(C)); uint(subgroupAllEqual(A & 1u));
subgroupBallot(C).x; subgroupBallotExclusiveBitCount(subgroupBallot(C)); subgroupClusteredAdd(A, 4);
subgroupBallotFindMSB(subgroupBallot(true)); gl_SubgroupLtMask.x + gl_SubgroupID * gl_NumSubgroups
""".replace("\n", " ").split(";")
EXCHANGES = """
subgroupShuffle(A, B % gl_SubgroupSize); subgroupShuffleXor(A, 3u); subgroupBroadcast(A, 2u);
subgroupQuadSwapDiagonal(A); subgroupQuadBroadcast(A, 1u)
""".replace("\n", " ").split(";")


class Writer:
    def __init__(self, seed):
        self.random, self.loops = Random(seed), 0

    def fill(self, form, depth):
        parts = {"A": self.number, "B": self.number, "C": self.condition}
        pieces = re.split(r"\b([ABC])\b", form.strip())
        return "".join(f"({parts[p](depth - 1)})" if p in parts else p for p in pieces)

    def number(self, depth):
        if depth <= 0:
            return self.random.choice(["a", "b", "c", "v.x", "v.w", "T", "gl_WorkGroupID.x", "7u"])
        return self.fill(self.random.choice(FORMS), depth)

    def condition(self, depth):
        return self.fill(self.random.choice(CONDITIONS[: 6 if depth > 0 else 3]), depth)

    def block(self, depth, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth, in_loop):
        random = self.random
        target = random.choice(
            ["a", "b", "c", "v.y", "v[a & 3u]", "table[b % 5u]", "pair.second.x"]
        )
        kind = random.choice("====tazj" + "ifsd" * (depth > 0) * 2)
        inner = lambda loop=in_loop: self.block(depth - 1, loop)  # noqa: E731
        self.loops += 1
        i = f"i{self.loops}"
        match kind:
            case "t":
                return f"{random.choice('abc')} += {self.fill(random.choice(TOGETHER), 1)};"
            case "a":
                return f"swap({random.choice('ab')}, c);"
            case "z":
                function = random.choice(list(enumerate(["Add", "Max", "Xor"])))
                return f"atomic{function[1]}(z[{function[0] * 4} + (a & 3u)], {self.number(1)});"
            case "j" if in_loop:
                return f"if ({self.condition(1)}) {random.choice(['break', 'continue'])};"
            case "i":
                return f"if ({self.condition(1)}) {{\n{inner()}\n}} else {{\n{inner()}\n}}"
            case "f":
                return f"for (uint {i} = a & 3u; {i} < 5u; ++{i}) {{\nc += {i};\n{inner(True)}\n}}"
            case "d":
                return f"uint {i} = 0u;\ndo {{\n{inner(True)}\n}} while (++{i} < (b & 3u));"
            case "s":  # lanes that fall through need not meet those that start there
                cases = (
                    f"case 0u: b ^= 5u;\ncase 2u: a += b; break;\ndefault: {{\n{inner(False)}\n}}"
                )
                return f"switch (c & 3u) {{\n{cases}\n}}"
        return f"{target} = {self.number(2)};"

    def shader(self):
        phases = [
            f"{self.block(3)}\nb += {self.fill(self.random.choice(EXCHANGES), 1)};\n"
            f"part[T] = a;\nbarrier();\nc ^= part[b % {GROUP}u];\nbarrier();"
            for _ in range(2)
        ]
        return f"""{HEAD}
shared uint part[{GROUP}];
struct Pair {{ float first; uvec2 second; }};
uint helper(uint p, uint q) {{
  for (uint k = 0u; k < (q & 3u); ++k) {{ if ((p >> k & 1u) == 1u) return p + k; p *= 3u; }}
  return p ^ q;
}}
void swap(inout uint p, inout uint q) {{ const uint old = p; p = q; q = old; }}
void main() {{
  uvec4 v = x[I];
  uint a = v.x, b = v.y, c = v.z, table[5] = uint[](1u, a, 3u, b, 5u);
  Pair pair = Pair(1.0, v.zw);
  {"".join(phases)}
  if ({self.condition(1)}) return;
  y[{SLOTS} * I] = v;
  y[{SLOTS} * I + 1] = uvec4(a, b, c, table[c % 5u] + pair.second.x);
}}
"""


def results(lib):
    found = {}
    for name in lib.registry.names():
        x = np.random.default_rng(0).integers(2**32, size=(GROUP * GROUPS, 4), dtype="u4")
        y, z = np.zeros((len(x) * SLOTS, 4), "u4"), np.zeros(12, "u4")
        lib.run(name, [y, x, z], len(x))
        found[name] = y.tobytes() + z.tobytes()
    return found


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    registry = importlib.import_module("shader_registry")
    with Device("llvmpipe") as real:
        size = real.backend.subgroup_sizes.default
        expected = results(shadergen.load(registry, device=real))
    got = results(shadergen.load(registry, device=Device("simulator", subgroup_size=size)))
    print(json.dumps([size, len(got), [name for name in got if got[name] != expected[name]]]))
