"""Directives are read as glslang reads them, and includes lead where glslc's do."""

import os
import random
import re
import sys
from collections import Counter

import pytest

import shadergen
from shadergen.languages.directives import continues_comments, directives, includes
from shadergen.render.cycles import find_cycles
from support import run

STORE = "layout(binding = 0) buffer Y { int y[]; };\nvoid main() { y[0] = H + __LINE__; }\n"
GAPS = ["", "", " ", "\t", "/**/", "/* // */", "/* a\n#pragma no\n*/", '/*/ " */']
ENDS = ["", "", " // a/*.comp", " /* a\n b */", ' // "', " // old \\", " // \\\\", " // \\ "]
NOISE = ["", "// /*", "/* \n*/", '#define S "/*"', '#define T "\\" /*"', "int a; // */", "// \\"]


def generated(rng, version):
    """A source whose directives each have a number, with comments and joined lines all over."""
    lines = []
    for number in range(12):
        name, rest = rng.choice([("pragma", f"p{number}"), ("include", f'"p{number}.h"')])
        gaps = rng.choices(GAPS, k=3)
        line = f"{gaps[0]}#{gaps[1]}{name} {gaps[2]}{rest}"
        if rng.random() < 0.2:
            line = f"// #{name} {rest}"
        while version >= 420 and rng.random() < 0.4:
            at = rng.choice([at for at in range(len(line)) if line[at - 1] != "\\"])
            line = f"{line[:at]}\\\n{line[at:]}"
        lines += [rng.choice(NOISE), line + rng.choice(ENDS)]
    return "\n".join([f"#version {version}{rng.choice(ENDS[:5])}", *lines, "", ""])


def test_generated_sources_have_the_directives_that_glslc_finds(tmp_path):
    rng, seen = random.Random(1), Counter()
    for number in range(12):
        (tmp_path / f"p{number}.h").write_text(f"#pragma p{number}\n")
    sources = {f"{n}.vert": generated(rng, rng.choice([330, 450])) for n in range(150)}
    for name, text in sources.items():
        (tmp_path / name).write_text(text + f"#pragma file{name.removesuffix('.vert')}\n")
    output = run(["glslc", "-w", "-E", *sources], tmp_path, status=None).stdout
    for body, number in re.findall(r"(?s)#version(.*?)#pragma file(\d+)", output):
        text = sources[f"{number}.vert"]
        continued = continues_comments(text)
        ours = [(it.start, it.rest) for it in directives(text, continued) if it.name == "pragma"]
        ours += [(it.start, it.wanted.removesuffix(".h")) for it in includes(text, continued)]
        assert [word for _, word in sorted(ours)] == re.findall(r"#pragma (\w+)", body), text
        seen[continued] += "// \\\n#" in text
    assert seen[True] > 5 and seen[False] > 5


SOURCES = {
    "comment on the version": "#version 450 // a/*.comp\n#ifndef M\n#error\n#endif\n/**/\n#define H 1\n",
    "continued version": "#version 450 // a \\\n#error\n#define H M\n",
    "comment before the version": "// a \\\n#version 330\n#version 450\n#define H M\n",
    "hidden pragma": "#version 450\n// a \\\n#pragma shader_stage(vertex)\n#define H 1\n",
    "comment in a pragma": "#version 450\n#pragma /*\n*/ shader_\\\nstage(fragment)\n#define H 1\n",
    "comment in an include": '#version 450\n#include /* why */ "h.h"\n',
    "tall include": '#version 450\n#inc\\\nlude /*\n*/ "h.h"\n',
    "slashes in angle brackets": "#version 450\n#include <.//h.h>\n",
}


def test_a_build_gives_the_bytes_of_glslc(project, monkeypatch):
    files = {f"{name.replace(' ', '_')}.comp": text + STORE for name, text in SOURCES.items()}
    files["old.vert"] = '#version 330\n#include "old.h"\nvoid main() { int a = H; }\n'
    project.write({f"templates/{name}": text for name, text in files.items()})
    project.write({"templates/h.h": "#define H 1\n", "templates/old.h": '// \\\n#include "h.h"\n'})
    monkeypatch.chdir(project.root)
    shadergen.build(macros={"M": 1}, cache_dir=project.cache)
    flags = ["-w", "-DM=1", "-Itemplates", "--target-env=vulkan1.1", "-c"]
    run(["glslc", *flags, *(f"templates/{name}" for name in files)], project.root)
    for name in files:
        ours = project.output / "spv" / f"{name.removesuffix('.comp').replace('.', '_')}.spv"
        assert ours.read_bytes() == (project.root / f"{name}.spv").read_bytes(), name


@pytest.mark.parametrize(
    ("include", "ours", "warns"),
    [
        ("<h.h>", "templates/a/h.h", True),
        ('"h.h"', "templates/h.h", True),
        ('"h.h"', "templates/a/h.h", False),
    ],
)
def test_another_header_than_glslcs_gets_a_warning(project, monkeypatch, include, ours, warns):
    files = {"templates/a/g.h": f"//\n#include {include}\n", ours: "#define H 1\n"}
    project.write({**files, "templates/k.comp": f'#version 450\n#include "a/g.h"\n{STORE}'})
    monkeypatch.chdir(project.write({"platform/other.h": ""}).root)
    options = {"include_dirs": ["platform"], "cache_dir": project.cache}
    assert shadergen.build(**options).diagnostics == ()
    project.write({"platform/h.h": "#define H 2\n"})
    for _ in ("built", "current"):
        said = [(it.where.line, it.message) for it in shadergen.build(**options).diagnostics]
        message = f'"h.h" is {ours} here, but glslc would take platform/h.h'
        assert [(line, text.replace(os.sep, "/")) for line, text in said] == [(2, message)] * warns


@pytest.mark.posix
def test_dot_dot_follows_a_link(project, monkeypatch):
    files = {"far/x/a.h": '#include "../b.h"\n', "far/b.h": "#include <h.h>\n", "b.h": "#error\n"}
    files |= {"far/inc/h.h": "#define H 2\n", "inc/h.h": "#error\n"}
    project.write({**files, "templates/k.comp": f'#version 450\n#include "../link/a.h"\n{STORE}'})
    monkeypatch.chdir(project.root)
    os.symlink("far/x", "link")
    assert shadergen.build(include_dirs=["link/../inc"], cache_dir=project.cache).shaders == 1


def test_every_cycle_is_cut_at_the_same_headers_from_any_start():
    rng, cut = random.Random(2), 0
    for _ in range(200):
        graph = {name: rng.sample("abcdefgh", rng.randint(0, 2)) for name in "abcdefgh"}
        cycles = find_cycles(graph, str)
        assert find_cycles(dict(rng.sample(list(graph.items()), 8)), str) == cycles
        for header, chain in cycles.items():
            assert chain[0] == chain[-1] == header
            assert all(chain[at + 1] in graph[chain[at]] for at in range(len(chain) - 1))
        left = graph.keys() - cycles.keys()
        for _ in graph:
            left = {name for name in left if left.intersection(graph[name])}
        assert not left
        cut += len(cycles)
    assert cut > 100


def test_each_further_header_in_a_cycle_costs_the_same(project, monkeypatch):
    def work(size):
        guarded = "#ifndef G{0}\n#define G{0}\n{1}#endif\n".format
        files = {f"templates/h{n}.h": guarded(n, '#include "z.h"\n') for n in range(size)}
        files["templates/z.h"] = guarded("", "".join(f'#include "h{n}.h"\n' for n in range(size)))
        project.write({**files, "templates/k.glslt": '#include "z.h"\nvoid main() {}\n'})
        lines, before = [], sys.gettrace()

        def count(frame, event, argument):
            lines.append(event)
            return count

        walks = ("includes.py", "cycles.py")
        sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.endswith(walks) else None)
        try:
            # A function cannot travel to a worker, so the rendering stays in this process.
            shadergen.build(cache_dir=project.cache, defines={"length": len})
        finally:
            sys.settrace(before)
        return len(lines)

    monkeypatch.chdir(project.root)
    small, medium, large = map(work, (10, 50, 90))
    assert 0 < large - medium < 1.05 * (medium - small)
