"""Random command lines give, through a stand-in, what the real compilers give."""

import os
import random

import pytest

from support import tree
from wrapping import wrapped

pytestmark = pytest.mark.linux
ROUNDS = int(os.environ.get("CALLS", 24))
START = "#version 450\n#extension GL_GOOGLE_include_directive : require\n"
BODY = "layout(binding = 0) buffer Y { float y[]; };\nvoid main() { y[0] = float(%s); }\n"
MANY = "".join(f'#include "many/{n}.h"\n' for n in range(31))
FILES = {
    "plain.comp": "#version 450\n#ifndef N\n#define N 7\n#endif\n" + BODY % "N + V + __LINE__",
    "sub/nested.comp": START
    + '#include "a.h"\n#include <b.h>\n#include "a.h"\n'
    + BODY % "A + B + V",
    "sub/a.h": '#ifndef A\n#define A 1\n#include "../odd $name#/c d.h"\n#endif',
    "sub/outer.h": "#define OUTER 1\n",
    "odd $name#/c d.h": '#if N == 2\n#include "outer.h"\n#endif\n#if 0\n#include "gone.h"\n#endif\n',
    "one/b.h": "#define B 1\n",
    "two/b.h": "#define B (__LINE__ - -2)\r\n",
    "two/outer.h": "#define OUTER 2\n",
    "many.frag": START + MANY + "layout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }\n",
    **{f"many/{n}.h": f"const int C{n} = {n};\n" for n in range(31)},
    "pragma.glsl": "#version 450\n#pragma shader_stage(compute)\nvoid main() {}\n",
    "two.vert.glsl": "#version 310 es\nvoid main() { gl_Position = vec4(1); }\n",
    "warns.comp": "#version 450\n#extension GL_XX_none : enable\n" + BODY % "1",
    "fails.comp": START + '#include "sub/a.h"\n' + BODY % "oops",
    "prints.comp": START
    + '#extension GL_EXT_debug_printf : require\n#include "sub/a.h"\n'
    + 'void main() { debugPrintfEXT("a\\tb %d\\n", A); debugPrintfEXT(__FILE__); }\n',
    "varies.vert": START + '#include "one/b.h"\nvoid main() { gl_Position = vec4(B); }\n',
    "invariant.vert": START
    + '#include "one/b.h"\n#pragma STDGL invariant(all)\nvoid main() { gl_Position = vec4(B); }\n',
    "marked.vert": "\ufeff#version 450\nvoid main() {}\n",
    "staged": "#version 450\n#pragma shader_stage(vertex)\nvoid main() {}\n",
    "sub/vert": "#version 450\nvoid main() {}\n",
    "ray.rgen": "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}\n",
}
SOURCES = [name for name in FILES if not name.endswith(".h")] + ["sub/nested.comp"] * 4
SOURCES += ["./plain.comp", "missing.comp", "sub", "@/sub/nested.comp", "many.frag"]
COMMON = ["-DN=2", "-DN=(1<<2)", "-DN", "-DM=N=1", "-Ione", "-Itwo/", "-I@/two", "-g", "-Os", "-w"]
CHOICES = {
    "glslc": (
        [""],
        [*COMMON, "-O", "-O", "-O0", "-Werror", "-I two", "-c", "-fshader-stage=compute"],
        ["--target-env=vulkan1.2", "--target-env=vulkan1.3", "--target-spv=spv1.4"],
        ["-MD", "-MD", "-MD -MF out/d", "-MD -MT all", "-mfmt=c", "-mfmt=num", "-mfmt=bin"],
        ["-D N=1", "-MF out/d", "-S", "-E", "-std=450", "-finvert-y", "--target-env=spv1.3", "-x"],
    ),
    "glslangValidator": (
        ["-V"] * 5 + ["--target-env vulkan1.2", "-G", ""],
        [
            *COMMON,
            "-Od",
            "--quiet",
            "-s",
            "-S comp",
            "-e main",
            "--D N=3",
            "-e k --sep main",
            "-g0",
        ],
        ["--target-env vulkan1.1", "--target-env vulkan1.3", "--target-env spirv1.4"],
        ["--depfile out/d", "--depfile out/d", "--vn data", "--variable-name v", "-x"],
        ["-H", "-l", "-UN", "--aml", "-I two", "-E", "-gVS", "--target-env spv1.3", "-o"],
    ),
}
OUTPUTS = ["-o out/k.spv"] * 6 + ["", "-o -", "-o out/a:b", "-o nowhere/k.spv", "-o /dev/null"]


def command_line(program, rng):
    start, usual, targets, outputs, rare = CHOICES[program]
    groups = [rng.choice(start), rng.choice(SOURCES), rng.choice(OUTPUTS), "-Ione", "-DV=1"]
    groups += rng.sample(usual, rng.randrange(4)) + rng.sample(targets, rng.randrange(2))
    groups += rng.sample(outputs, rng.randrange(3)) + rng.sample(rare, rng.random() < 0.15)
    rng.shuffle(groups)
    return " ".join(groups).split()


@pytest.mark.parametrize(("program", "client"), [("glslc", "c"), ("glslangValidator", "python")])
def test_random_calls(project, program, client):
    rng, folder = random.Random(os.environ.get("SEED", program)), project.root / "work"

    def result(words, real):
        for path in [*folder.glob("out/*"), *folder.glob("*.spv*"), *folder.glob("-*")]:
            path.unlink()
        words = [word.replace("@", str(folder)) for word in words]
        return own.call(program, *words, folder=folder, real=real), tree(folder)

    project.write({f"work/{name}": text.encode() for name, text in FILES.items()})
    (folder / "out").mkdir()
    with wrapped(project, client) as own:
        own.install()
        for _ in range(ROUNDS):
            words = command_line(program, rng)
            expected = result(words, real=True)
            assert result(words, real=False) == expected, words
            if expected[0][0] == 0:
                assert result(words, real=False) == expected, words
                # The form is known by now, so with another macro only the library compiles.
                other = [word.replace("-DV=1", "-DV=2") for word in words]
                assert result(other, False) == result(other, True), other
            if rng.random() < 0.2:
                folder = folder.rename(f"{folder}{rng.randrange(10)}")
        (server,) = own.servers()
    print(server)
    assert min(server["outcomes"][each] for each in ("compiled", "cached")) >= ROUNDS // 4
    assert not [why for why in server["reasons"] if "form" in why or "Error(" in why]


# The first of each pair makes the form known, so that the library gets the second.
PAIRS = [
    ("glslangValidator -V varies.vert -o o", "glslangValidator -V invariant.vert -o o"),
    ("glslangValidator -V varies.vert -o o", "glslangValidator -V marked.vert -o o"),
    ("glslangValidator -V varies.vert --depfile d", "glslangValidator -V varies.vert --depfile -"),
    ("glslc -DA=1 varies.vert -o o", "glslc -DA__B=1 varies.vert -o o"),
    ("glslc staged -o o", "glslc sub/vert -o o"),
    ("glslc varies.vert -MD -MF d -o o", "glslc varies.vert -MD -MF nowhere/d -o o"),
    ("glslc varies.vert -MD -MF d -o o", "glslc varies.vert -MD -MF o -o o"),
]


def test_calls_that_the_library_would_treat_otherwise(project):
    def result(line, real):
        for name in ("o", "d", "-", "vert.spv"):
            (project.root / "work" / name).unlink(missing_ok=True)
        return own.call(*line.split(), folder=project.root / "work", real=real), tree(
            project.root / "work"
        )

    project.write({f"work/{name}": text.encode() for name, text in FILES.items()})
    with wrapped(project) as own:
        own.install()
        for usual, odd in PAIRS:
            assert result(usual, real=False)[0][0] == 0
            assert result(odd, real=False) == result(odd, real=True), odd
