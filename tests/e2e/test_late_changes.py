"""What changes behind a build's back is built by the next, and no source is taken for an output."""

import hashlib
import shutil
import time

import pytest

import shadergen
from support import FILL, run, wrapper

pytestmark = pytest.mark.posix
PLAIN = "#version 450\nvoid main() {}\n"
INCLUDING = '#include "lib/h.h"\n' + FILL.replace("$V", "V")


def settle(project, *arguments):
    """Until a stamp would answer."""
    for _ in range(2):
        time.sleep(0.02)
        project.build(*arguments)


@pytest.mark.parametrize("way", ["params", "a linked folder", "a linked file"])
def test_a_source_in_the_place_of_an_output_is_refused(project, way):
    project.write({"shaders/glsl/a.glsl": PLAIN, "templates/.keep": ""})
    if way == "params":
        project.write({"params/a.yaml": "a: {glsl: ../shaders/glsl/a.glsl}"})
    elif way == "a linked folder":
        (project.root / "templates/g").symlink_to("../shaders/glsl")
    else:
        (project.root / "templates/a.glsl").symlink_to("../shaders/glsl/a.glsl")
    assert "has the place of an output" in project.fails("-o", "shaders")
    project.run("clean", "-o", "shaders")
    assert (project.root / "shaders/glsl/a.glsl").read_text() == PLAIN


def test_a_header_that_goes_while_the_compiler_runs(project):
    wrapper(project, f"rm -f '{project.root}/first/lib/h.h'; sleep 0.05")
    (project.root / "params/k.yaml").unlink()
    headers = {"first/lib/h.h": "#define V 1", "second/lib/h.h": "#define V 2"}
    project.write({**headers, "templates/k.glslt": INCLUDING})
    # A script is never stamped, so a program starts it.
    launcher = (
        f'#include <unistd.h>\nint main(int, char** w) {{ execv("{project.root}/bin/glslc", w); }}'
    )
    project.write({"launcher.cpp": launcher})
    run(["g++", "launcher.cpp", "-o", "launcher"], project.root)
    arguments = ("--compiler", "./launcher", "-I", "first", "-I", "second")
    time.sleep(0.02)
    project.build(*arguments)
    assert project.build(*arguments)["compiled"] == 1


def test_a_link_before_two_dots_leads_elsewhere(project):
    project.write({f"v{n}/lib/h.h": f"#define V {n}" for n in (1, 2)})
    project.write({"v1/x/.keep": "", "v2/x/.keep": "", "templates/k.glslt": INCLUDING})
    (project.root / "links").mkdir()
    link = project.root / "links/current"
    link.symlink_to("../v1/x")
    settle(project, "-I", "links/current/..")
    link.unlink()
    link.symlink_to("../v2/x")
    assert project.build("-I", "links/current/..")["compiled"] == 1


def test_a_source_folder_stops_being_another_output(project):
    project.write({"templates/a.comp": PLAIN}).build("-o", "templates/sub")
    settle(project.write({"templates/sub/b.comp": PLAIN}))
    project.run("clean", "-o", "templates/sub")
    assert project.build()["shaders"] == 2


def test_a_function_among_the_defines_is_asked_again(project, monkeypatch):
    monkeypatch.chdir(project.write({"templates/k.glslt": FILL.replace("$V", "${f()}")}).root)
    values = [1]
    defines = {"f": lambda: values[-1]}
    shadergen.build(defines=defines, cache_dir=project.cache)
    values.append(2)
    shadergen.build(defines=defines, cache_dir=project.cache)
    assert "float(2)" in (project.output / "glsl/k.glsl").read_text()


def test_a_comment_in_a_header_leaves_the_depfile_as_a_cold_build_writes_it(project):
    files = {"src/k.comp": f"#version 450\n{INCLUDING}", "src/lib/h.h": "#define V 1\n"}
    project.write({**files, "params/k.yaml": "k: {glsl: ../src/k.comp}"}).build("--depfile", "k.d")
    cold = (project.root / "k.d").read_text()
    project.write({"src/lib/h.h": "#define V 1\n// a remark\n"})
    assert project.build("--depfile", "k.d")["compiled"] == 0
    assert (project.root / "k.d").read_text() == cold


def test_a_large_output_is_known_by_its_digest_without_the_cache(project):
    values = f"parameter_names_with_default_values: {{V: 1, NOTE: {'x' * 600_000}}}"
    params = f"k: {{{values}, shader_variants: [{{NAME: k}}]}}"
    project.write({"templates/k.glslt": FILL, "params/k.yaml": params}).build()
    source = project.output / "shader_registry.cpp"
    listed = f"{hashlib.sha256(source.read_bytes()).hexdigest()} {source.name}"
    assert listed in (project.output / ".shadergen-files").read_text()
    shutil.rmtree(project.cache)
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert not project.run("clean").stderr and not project.output.exists()
