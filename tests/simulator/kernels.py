"""Small kernels, each with the words of its finding. One without words is sound."""

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_clustered : enable
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Y { uint y[]; };
layout(binding = 1) readonly buffer X { uint x[]; };
#define T gl_LocalInvocationID.x
#define I gl_GlobalInvocationID.x
shared uint s[64];
"""
# Two workgroups run, and each buffer has 256 numbers; x counts up from 0. A body is on line 10.
# fmt: off
SHARED = {
    "neighbour": ("s[T] = x[I]; y[I] = s[63 - T];", "race on 's'"),
    "neighbour_after_barrier": ("s[T] = x[I]; barrier(); y[I] = s[63 - T];", ""),
    "only_a_fence": ("s[T] = x[I]; memoryBarrierShared(); y[I] = s[63 - T];", "race"),
    "overwritten": ("s[T] = x[I]; barrier(); y[I] = s[63 - T]; s[T] = 0u;", "race"),
    "overwritten_late": ("s[T] = x[I]; barrier(); y[I] = s[63 - T]; barrier(); s[T] = 0u;", ""),
    "two_writers": ("s[T % 32u] = T; barrier(); y[I] = s[0];", "race"),
    "same_value": ("s[0] = x[5]; barrier(); y[I] = s[0];", "race"),
    "own": ("s[T] = x[I]; s[T] += 1u; y[I] = s[T];", ""),
    "last_reader_writes": (
        "s[T] = 1u; barrier(); y[I] = s[0]; if (T == 63u) s[0] = s[0] + 1u;", "race"),
    "counter": ("if (T == 0u) s[0] = 0u; barrier(); atomicAdd(s[0], T); barrier(); y[I] = s[0];", ""),
    "counter_set_late": ("if (T == 0u) s[0] = 0u; atomicAdd(s[0], T); barrier(); y[I] = s[0];", "race"),
    "counter_read_early": ("if (T == 0u) s[0] = 0u; barrier(); atomicAdd(s[0], T); y[I] = s[0];", "race"),
    "loop": ("for (uint k = 0u; k < x[2]; ++k) { s[T] = k + T; barrier(); y[I] += s[63 - T]; }", "race"),
}
OTHERS = {
    "same_value_in_a_buffer": ("y[0] = x[5];", ""),
    "within_a_subgroup": ("s[T] = x[I]; subgroupBarrier(); y[I] = s[T ^ 1u];", ""),
    "beyond_a_subgroup": ("s[T] = x[I]; subgroupBarrier(); y[I] = s[T ^ 32u];", "race"),
    "lost_update": ("y[0] += 1u;", "race on 'y'"),
    "across_workgroups": ("y[I] = T + 1u; barrier(); y[I + 128u] = y[I ^ 64u];", "race"),
    "last_workgroup_sums": (
        "y[I] = T; memoryBarrierBuffer(); barrier(); if (T == 0u) s[0] = atomicAdd(y[255], 1u);"
        "barrier(); if (s[0] == 1u) y[128u + T] = y[T] + y[64u + T];", ""),
    "without_its_fence": (
        "y[I] = T; barrier(); if (T == 0u) s[0] = atomicAdd(y[255], 1u);"
        "barrier(); if (s[0] == 1u) y[128u + T] = y[T] + y[64u + T];", "race"),
    "compare_and_swap": (
        "uint old = 0u, seen; while ((seen = atomicCompSwap(y[0], old, old + 1u)) != old) old = seen;", ""),
    "some_return": ("if (T > 9u) return; barrier();", "barrier at templates/k.comp:10 with only 10 of 64"),
    "a_workgroup_returns": ("if (I < 64u) return; barrier();", ""),
    "two_barriers": ("if (T < 32u) barrier(); else barrier();", "barrier"),
    "uneven_loop": ("for (uint k = T; k < 100u; k += 64u) barrier();", "barrier"),
    "past_shared": ("s[T + 1u] = 0u;", "out of bounds with s[64] at templates/k.comp:10, in invocation 63"),
    "past_local": ("uint a[4] = uint[](1u, 2u, 3u, 4u); y[I] = a[T];", "out of bounds with a[4]"),
    "past_a_row": ("uint a[2][2]; a[0][T % 3u] = 0u;", "out of bounds"),
    "past_a_buffer": ("y[I] = x[I + 129u] * 0u;", "out of bounds with x[256]"),
    "before_a_buffer": ("y[int(T) - 1] = 0u;", "y[-1]"),
    "guarded": ("y[I] = T < 4u && x[T * 64u] > 0u ? x[T * 64u] : 0u;", ""),
    "unset_output": ("uint a; y[I] = a + 1u;", "reads 'a' before it is set at templates/k.comp:10"),
    "unset_branch": ("uint a; if (T > 0u) a = 1u; if (a > 0u) y[I] = 1u;", "a branch"),
    "unset_index": ("uint a; y[I] = x[a & 1u];", "an index"),
    "unset_shared": ("if (T > 0u) s[T] = 1u; barrier(); y[I] = s[63 - T];", "'s' before it is set"),
    "unset_component": ("uvec2 v; v.x = 1u; y[I] = (v + v).y;", "'v' before it is set"),
    "unset_by_a_neighbour": ("uint a; if (T > 0u) a = 1u; a = subgroupShuffleXor(a, 1u); "
                             "if (T == 1u) y[I] = a;", "before it is set"),
    "unset_and_unused": ("uvec2 v; v.x = 1u; s[T] = v.y; y[I] = (v + v).x;", ""),
    "unset_and_not_chosen": ("uint a, b = 1u; if (T > 0u) a = 1u; y[I] = mix(b, a, T > 0u);", ""),
    "unset_and_replaced": ("uint a; y[I] = a; y[I] = 1u;", ""),
    "pow": ("y[I] = floatBitsToUint(pow(float(T) - 3.0, 2.0));", "undefined result"),
    "shift": ("y[I] = 1u << T;", "in invocation 32 of workgroup 0, and y[32]"),
    "shift_not_chosen": ("const uint a = 1u << T; y[I] = T < 32u ? a : 0u;", ""),
    "remainder": ("y[I] = uint((int(T) - 1) % 4);", "undefined"),
    "by_zero": ("y[I] = 9u / T;", "undefined"),
    "negative_to_uint": ("y[I] = uint(float(T) - 1.0);", "undefined"),
    "inactive_lane": ("if (T != 1u) y[I] = subgroupShuffleXor(T, 1u);", "undefined"),
    "wide_cluster": ("y[I] = subgroupClusteredAdd(T, 64);", "undefined"),
}
# fmt: on


def source(body):
    return f"{HEAD}void main() {{ {body} }}\n"
