"""`spirv:` and `command:` give another compiler's modules a registry."""

import pytest

from support import run, warnings_of

SOURCE = """
    #version 450
    #include "a b.h"
    layout(binding = 0) buffer Y { int y[]; };
    layout(push_constant) uniform Push { int at; };
    void main() { y[at] = N + M; }
"""
COMPILE = ["glslc", "-fshader-stage=compute", "src/k.txt"]
FILES = {"src/k.txt": SOURCE, "src/a b.h": "#define M 1\n"}
COMMAND = """
    k:
      source: ../src/k.txt
      command: [glslc, -fshader-stage=compute, "-DN=${N}", "{source}", -o, "{output}", -MD, -MF, "{depfile}"]
      generate_variant_forall: {N: [1, 2]}
      shader_variants: [NAME: k]
"""
READY = "k: {spirv: ../k.spv}"


def compiled(project, *flags):
    run([*COMPILE, *flags, "-o", "k.spv"], project.root)
    return (project.root / "k.spv").read_bytes()


def test_a_command_is_cached_by_its_words_and_its_depfile(project):
    assert project.write({**FILES, "params/k.yaml": COMMAND}).build()["compiled"] == 2
    assert project.build("-o", "other")["compiled"] == 0
    assert project.replace("params/k.yaml", "[1, 2]", "[1, 3]").build()["compiled"] == 1
    assert project.replace("src/a b.h", "M 1", "M 7").build()["compiled"] == 2
    shader = project.registry().shader("k_3")
    assert (shader.spirv, shader.language) == (compiled(project, "-DN=3"), "spirv")
    said = project.replace("src/a b.h", "M 7", "M oops").fails()
    assert "k.yaml:5" in said and "glslc failed (exit status 1)" in said and "oops" in said


@pytest.mark.posix
def test_a_new_program_runs_again(project):
    tool = '#!/bin/sh\nexec glslc -fshader-stage=compute -DN=1 "$1" -o "$2"\n'
    entry = 'k: {source: ../src/k.txt, command: [../tool, "{source}", "{output}"]}'
    project.write({**FILES, "tool": tool, "params/k.yaml": entry}).build()
    project.replace("tool", "N=1", "N=4").build()
    assert project.registry().shader("k").spirv == compiled(project, "-DN=4")


def test_a_module_stands_beside_glsl_and_is_an_input(project):
    project.write(
        {**FILES, "params/k.yaml": READY, "templates/g.comp": "#version 450\nvoid main() {}"}
    )
    for flags in (["-DN=1"], ["-DN=2"]):
        module = compiled(project, *flags)
        assert not warnings_of(project.build())
        assert project.registry().shader("k").spirv == module
    assert project.registry().names() == ["g", "k"]
    compiled(project, "-DN=1", "-O")
    assert "has no names" in warnings_of(project.build())[0]


def test_a_module_that_cannot_serve(project):
    module = compiled(project.write({**FILES, "params/k.yaml": READY}), "-DN=1")
    start = module.index(b"main") - 12
    entry_point = module[start : start + 4 * module[start + 2]]
    for damaged, words in [
        (module[:-4], "cut off"),
        (module[:60], "no sound SPIR-V"),
        (b"version https://git-lfs", "does not start as SPIR-V does"),
        (module.replace(entry_point, b""), "no entry point"),
        (
            module.replace(entry_point, entry_point + entry_point.replace(b"main", b"more")),
            "main, more",
        ),
    ]:
        said = project.write({"k.spv": damaged}).fails()
        assert words in said and "k.yaml:1" in said
    project.write({"k.spv": module.replace(b"main", b"kern")}).build()
    assert project.registry().shader("k").entry_points == ("kern",)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{spirv: none.spv}", "cannot find none.spv"),
        ("{spirv: a.spv, source: b, command: [c]}", "either spirv or source"),
        ("{source: ../src/k.txt, command: glslc x}", "a list of words"),
        ("{source: ../src/k.txt, command: [glslc]}", "no {output}"),
        ('{source: ../src/k.txt, command: [nothing, "{output}"]}', "cannot find the program"),
        ('{source: ../src/k.txt, command: [glslc, --version, "{output}"]}', "wrote nothing"),
    ],
)
def test_an_entry_that_cannot_work(project, entry, words):
    said = project.write({**FILES, "params/k.yaml": f"k: {entry}"}).fails()
    assert words in said and "k.yaml:1" in said


@pytest.mark.posix
def test_a_link_and_a_file_of_flags_are_inputs(project):
    entry = COMMAND.replace("glslc,", "./cc, '@flags',").replace('"-DN=${N}"', "-I../inc")
    project.write(
        {"params/cc": '#!/bin/sh\nflags=$(cat "${1#@}"); shift; exec glslc $flags "$@"\n'}
    )
    headers = {f"{name}/a b.h": f"#define M {at}\n" for at, name in enumerate("ab")}
    project.write({"src/k.txt": SOURCE, **headers, "params/k.yaml": entry, "params/flags": "-DN=1"})
    for folder, number in [("a", 1), ("b", 1), ("b", 2)]:
        (project.root / "inc").unlink(missing_ok=True)
        (project.root / "inc").symlink_to(folder)
        project.write({"params/flags": f"-DN={number}"}).build()
        assert project.registry().shader("k_1").spirv == compiled(project, f"-DN={number}", "-Iinc")
