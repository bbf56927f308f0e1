"""Mutation fuzzing of everything that reads a user's file.

    python tests/fuzz.py TARGET SECONDS [SEED]

runs for that much processor time. A target may refuse its input; it may not raise anything else,
or hang.
"""

import contextlib
import itertools
import json
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from functools import cache
from pathlib import Path

from shadergen.builder.expansion import expand
from shadergen.diagnostics import BuildError, Report
from shadergen.inputs import settings as settings_file
from shadergen.inputs.discovery import Listing
from shadergen.inputs.files import Files, decode
from shadergen.inputs.pairing import pair
from shadergen.inputs.profiles import load_profiles
from shadergen.inputs.project import Project
from shadergen.inputs.search import Search
from shadergen.languages import DEFAULT
from shadergen.model.units import Survey
from shadergen.model.variants import template_at
from shadergen.ops import formulas
from shadergen.ops.checks import check_definition
from shadergen.ops.reading import load_ops
from shadergen.presets import load_preset
from shadergen.registry.interface import read_interface
from shadergen.render.glsl import GlslRenderer
from shadergen.render.renderer import Renderers
from shadergen.spirv.module import InvalidSpirv
from shadergen.spirv.reflect import reflect
from shadergen.tuning.reading import load_tuning
from shadergen.wgsl.reflect import reflect as reflect_wgsl

HANG_SECONDS = 10
TOKENS = r"""$ $$ ${ } { {{ }} {% %} {# #} -%} ( ) [ ] , : :: " ' \ \\ # // /* */ * ** << + - / % . = == < > _ @
&a *a <<: ! !!python/tuple !!str ? | >- --- ... null true 0 -1 1.5 1e999 0x10 99999999999 é 9**9**9
$if $else: $elif $for $X= in range( if else endif for endfor set macro endmacro raw endraw include import
lambda not and or min( numel( ceil_div( NAME RANGE VALUE SUFFIX REGISTER_FOR TILE_SIZE STAGE VK_VERSION
exclude combination shader_variants parameter_values #include "h.h" #version T[*S] steps sizes""".split()
TOKENS = [token.encode() for token in TOKENS] + [b"\n", b"\n  ", b"\t", b" ", b"\r", b"\0", b"\xff"]

PARAMS = b"""k:
  parameter_names_with_default_values: &d
    V: 1.10
    L: [a, b]
    T: !!python/tuple [1, 2]
    REGISTER_FOR: ["${VARIANT_NAME}", ["x${V}"]]
  generate_variant_forall:
    V: [1, {VALUE: 2, SUFFIX: two}, {RANGE: [3, 4]}]
    combination:
      parameter_names: [A, B]
      combos:
        - {parameter_values: [1, 2], suffix: s}
  exclude: [{V: 2}, "V > 3 and A == 1"]
  shader_variants:
    - {<<: *d, NAME: one}
    - NAME: two
"""
OPS = b"""f:
  types: {T: [float, half]}
  inputs:
    x: T[*P, N, *Q]
  outputs:
    y: T[*P, M, *Q]
  attrs: {axis: {type: int, default: 0}, s: {type: shape, fills: x}}
  ranks: {P: axis}
  sizes: {M: N * 2}
  requires: [N > 0]
  static: [N]
  backward: f
  steps:
    - {op: g, bindings: {x: 1}, constants: {n: numel(x)}, global_size: [N, 2]}
"""
SETTINGS = b"""sources = ["a"]
size_budget = "2 MB"
[defines]
X = 1.10
[limits]
variants = 10
[coverage]
"*" = ["half"]
[profiles.p]
vendor = "mali"
features = ["shaderFloat16"]
limits = { apiVersion = "1.1", maxComputeWorkGroupSize = [1, 2, 3] }
[profiles.q]
file = "q.json"
"""
PROFILE = b"""{"profiles": {"p": {"api-version": "1.1.0", "capabilities": ["a", ["a", "a"]]}},
"capabilities": {"a": {"features": {"F": {"shaderInt8": true}}, "properties": {"S": {"supportedOperations": 3},
"VkPhysicalDeviceProperties": {"vendorID": 4318, "limits": {"maxComputeWorkGroupSize": [1, 2, 3]}}}}}}"""
TUNING = b'{"format": 1, "entries": [{"op": "a", "device": "d", "tags": "", "shader": "s", "digest": "0"}]}'
COMMON = b"""#include "h.h"
/* TILE_SIZE = ($A, 2, 1)
 * REGISTER_FOR = ('op', ['a', "b"]) */
f(${V + 1}${,L}, $T, $$); ${extensions("half")}
  $L
"""
LINES = (
    COMMON
    + b"""$N = [x * 2 for x in range(3)]
$for i in N:
  $if i > V:
    a${i} "{}".format(1)
  $elif "{}".format(i) in L:
    b
  $else:
    c
"""
)
JINJA = (
    COMMON
    + b"""{% macro m(x) %}<${x | upper}>{% endmacro %}{# note #}
{% set n = namespace(s="a") %}
{% for i in range(3) if i %}
  {% if i > V %}${m(L[0] ~ i)}{% else %}{{1, 2}}{% endif %}
{% endfor %}
{% raw %}$V{% endraw %}{% include "h.h" %}
"""
)
SHADER = """#version 450
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int N = 3;
struct S { vec3 a; mat2x3 m[2]; };
layout(binding = 0) buffer B { S s[2]; float y[]; } b[2];
layout(binding = 1, r32f) uniform image2D image;
layout(binding = 2) uniform sampler3D tex;
layout(push_constant) uniform P { double d; layout(row_major) mat3 r; };
shared S tile[N * 2 + 1];
void main() { atomicAdd(b[0].y[0], tile[0].a.x); }
"""
WGSL_TOKENS = """< > >> >= << ( ) [ ] { } , ; : . @ = == - -- + * / % & && | || ^ ! ~ /* */ // _ é 0 1 -1 3u
2i 1.5 1e38f 1e999 2h 0x1p4 4294967295 9223372036854775807 true N W V S T A f32 f16 u32 i32 bool vec2
vec3u mat2x2 mat2x2f array atomic ptr sampler texture_2d texture_storage_2d uniform storage workgroup
private immediate read write var let const override fn struct alias if else id size align location
min abs select dot all sign pow sqrt round length bitcast countOneBits
extractBits insertBits ldexp cross smoothstep clamp normalize subgroups unheard_of x xy"""
WGSL_TOKENS = [token.encode() for token in WGSL_TOKENS.split()] + TOKENS[-7:]
WGSL_SHADERS = (
    b"""enable f16; requires pointer_composite_access; diagnostic(off, a.b);
alias A = array<vec3<f16>, N>; const N = 2 * 3;
struct S { @align(32) a: A, @size(64) m: mat2x3f, @location(0) n: atomic<u32> }
struct T { s: array<S, 2>, rest: array<u32>, }
@group(0) @binding(N) var<storage, read_write> t: T;
@group(1) @binding(0) var image: texture_storage_2d<r32float, write>;
@group(1) @binding(1) var tex: texture_2d<f32>; @group(1) @binding(2) var s: sampler;
var<immediate> i: vec2u; var<private> p = 1; @id(1) override W: u32; override V = W * 2;
var<workgroup> tile: array<S, V + 1>;
@compute @workgroup_size(W, 2) fn main() { t.rest[0] = i.x; _ = tile; _ = image; _ = tex; }
@fragment fn f(@location(1) c: vec4f, d: S) -> @location(0) vec4f { return c; }
""",
    b"""enable f16; struct S { a: i32, b: vec2f } const N = S(3, vec2(1.5, 2)); const T = S();
const A = array(1, 2, 3); override W = 4; override V: bool = !(W > 2) || false;
override a = A[W - 3] + (~N.a & 7) % 5 + (1 << 3u) - i32(N.b.yx[0] / 0x1p1f);
override b = select(min(W, 2), abs(-W), V) * bitcast<i32>(2.0f) + sign(countOneBits(W));
override c: f16 = f16(dot(vec3(1, vec2(2)), vec3u(3))) + pow(2h, sqrt(mat2x2(1., 2, 3, 4)[1].x));
override e = insertBits(extractBits(W, 1, 2), 1, 0, 1) + i32(ldexp(cross(vec3f(), vec3(1)).x, W));
override d = array<vec2<u32>, 2>()[1].y + u32(all(vec2(1) < vec2(2))); const_assert N.a >= 3;
var<workgroup> w: array<f32, a>; @compute @workgroup_size(b) fn main() { _ = w; }
""",
    b"""enable f16; /* a /* b */ */ fn f(p: ptr<function, i32>) -> i32 { // c
  var a: array<vec2<i32>>= g<1>(2); let b = a < 1 && *p > 2; const c = 1;
  for (var i = 0; i < 2; i++) { if b { continue; } else if (b) { break; } else { discard; } }
  loop { (*p).x[0] >>= 1; continuing { a--; break if b; } } while b { g(&a); }
  switch a { case 1, default: { } case 2 { return a--1; } }
}""",
)
LIMITS = {"loop_steps": 5000, "variants": 300, "rendered_size": 100_000}


class MemoryFiles(Files):
    def __init__(self, contents):
        super().__init__(0)
        self.contents = contents

    def digest(self, path):
        return "any"

    def read(self, path):
        return decode(self.contents.get(path, b""), path)

    def find(self, candidate):
        return candidate if candidate in self.contents else None


def render_project(settings, contents, ending):
    """Each variant of /p/k.yaml and of /p/k.<ending>, if there is an ending, rendered."""
    templates = [template_at(f"/p/k.{ending}")] if ending else []
    listing = Listing([], templates, [], ["/p/k.yaml"], [], [])
    files, preset, report = MemoryFiles(contents), load_preset(settings.preset), Report()
    search = Search(files, settings, [], preset.flat_headers)
    project = Project(settings, (DEFAULT,), DEFAULT.targets[0], preset, listing, files, search)
    renderer = GlslRenderer(project, bool)
    pairing = pair(project, Survey({}, {}), report)
    expansions = expand(project, pairing, [], {}, Renderers([renderer]), report)
    report.add(*(diagnostic for each in expansions for diagnostic in each.report))
    report.stop_on_errors()
    return (renderer.render(variant) for each in expansions for variant in each.selected)


@cache
def settings_for(preset):
    flags = {"config": False, "sources": ["/p"], "preset": preset, "limits": LIMITS}
    return settings_file.load_settings(flags)


def render(ending, template, params=PARAMS, preset="default"):
    contents = {
        f"/p/k.{ending}": template,
        "/p/k.yaml": params,
        "/p/h.h": b"#define H $precision\n",
    }
    for rendered in itertools.islice(render_project(settings_for(preset), contents, ending), 2):
        assert rendered.job.source.locate(3).path.startswith("/p/")


def read_ops(data):
    report = Report()
    ops = load_ops(["/o"], MemoryFiles({"/o": data}), settings_for("default").limits, report)
    for op in ops.values():
        check_definition(op, ops, report)


def read_settings(data, profile=PROFILE):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shadergen.toml").write_bytes(data)
        report, files = Report(), MemoryFiles({f"{folder}/q.json": profile})
        load_profiles(settings_file.load_settings({}, folder), DEFAULT.targets[0], files, report)
        report.stop_on_errors()


def read_formula(data):
    with contextlib.suppress(ValueError, ZeroDivisionError):
        for formula in formulas.parse(data.decode("latin-1")):
            uses = list(formulas.names(formula.tree))
            if len(dict(uses)) == len(set(uses)):  # linking refuses a name used in both ways
                formulas.evaluate(formula.tree, {n: (2, 3) if shape else 7 for n, shape in uses})


def read_wgsl(data):
    source = data.decode(errors="replace")
    try:
        interface = json.loads(reflect_wgsl(source))
    except BuildError as error:
        _, line, column = error.diagnostics[0].where
        assert 1 <= column <= len(source.split("\n")[line - 1]) + 1
        raise
    del interface["stage"], interface["entry_points"]
    read_interface(interface).shared_memory_at({1: 5})


@cache
def spirv():
    command = ["glslc", "-fshader-stage=comp", "-o", "-", "-"]
    return subprocess.run(command, input=SHADER.encode(), capture_output=True, check=True).stdout


def targets(name):
    """Pairs of a good input and what reads it."""
    if name == "spirv":
        return [(spirv(), reflect)]
    return {
        "loaders": [
            (PARAMS, lambda data: render("glsl", COMMON, data)),
            (PARAMS, lambda data: render("glsl", b"${V}", data, "executorch")),
            (OPS, read_ops),
            (SETTINGS, read_settings),
            (PROFILE, lambda data: read_settings(SETTINGS, data)),
            (TUNING, lambda data: load_tuning("/t", MemoryFiles({"/t": data}), Report())),
        ],
        "lines": [
            (LINES, lambda data: render("glsl", data)),
            (
                LINES.replace(COMMON, b"${B} \\\\\n"),
                lambda d: render("glsl", d, preset="executorch"),
            ),
        ],
        "wgsl": [(shader, read_wgsl) for shader in WGSL_SHADERS],
        "jinja": [(JINJA, lambda data: render("glslt", data))],
        "formulas": [
            (b"ceil_div(N * -2, C) + numel(x) % 3, 0 < min(a, 1.5) <= 4 or not b", read_formula)
        ],
    }[name]


NAMES = ("loaders", "lines", "jinja", "formulas", "spirv", "wgsl")


def mutate(data, rng):
    if data.startswith(b"\x03\x02\x23\x07"):
        parts = [data[at : at + 4] for at in range(0, len(data), 4)]
        pool = [n.to_bytes(4, "little") for n in (*range(64), 2**31, 2**32 - 1)]
    else:
        parts = re.findall(rb"\w+|\s+|.", data, re.DOTALL)
        pool = WGSL_TOKENS if data in WGSL_SHADERS else TOKENS
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        at, other = rng.randrange(len(parts) + 1), rng.randrange(len(parts) + 1)
        new = rng.choice(
            (
                [],
                [rng.choice(pool)],
                [rng.choice(pool)],
                parts[other : other + rng.choice((1, 1, 9))],
            )
        )
        parts[at : at + rng.choice((0, 1, 1, 1, 4))] = new * rng.choice((1,) * 30 + (300,))
    return b"".join(parts)


class Hang(BaseException):
    pass


def fuzz(name, seed, go_on):
    """Gives the number of runs, and for each place that failed an input and its traceback."""

    def interrupt(*_):
        raise Hang

    rng, pairs, failures, runs = random.Random(seed), targets(name), {}, 0
    for data, read in pairs:
        read(data)
    signal.signal(signal.SIGPROF, interrupt)
    while go_on(runs):
        runs += 1
        good, read = rng.choice(pairs)
        data = mutate(good, rng)
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            with contextlib.suppress(BuildError, InvalidSpirv):
                read(data)
        except (Exception, Hang) as error:
            place = tuple(traceback.extract_tb(error.__traceback__)[-1])[:2]
            failures.setdefault(place, (data, traceback.format_exc(-4)))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return runs, list(failures.values())


if __name__ == "__main__":
    target, seconds, *seed = sys.argv[1:]
    count, found = fuzz(
        target, int(seed[0]) if seed else 0, lambda _: time.process_time() < float(seconds)
    )
    for data, trace in found:
        print(f"{data!r}\n{trace}")
    print(f"{target}: {count:,} inputs, {len(found)} failures")
    sys.exit(bool(found))
