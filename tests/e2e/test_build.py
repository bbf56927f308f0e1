"""The main job, and how it is configured."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import shadergen
from support import FILL, TWO, run, tree

MAIN = "void main() {}\n"


def test_the_library_has_its_table_in_python_and_cpp(library):
    table = library.registry().table()
    assert (table["conv2d"]["catchall"], table["conv2d_pw"]["catchall"]) == (
        "conv2d",
        "conv2d_pw_2x2",
    )
    library.cpp("""
        CHECK(&VK_REGISTRY_KERNEL(conv2d) == &VK_KERNEL(conv2d));
        CHECK(std::string_view(VK_LOOKUP_KERNEL(conv2d_pw).name) == "conv2d_pw_2x2");
        CHECK(VK_KERNEL(conv2d_pw_1x1).code()[0] == 0x07230203u);
    """)


def test_the_library_is_valid_spirv(library):
    modules = list((library.output / "spv").iterdir())
    assert len(modules) == len(library.registry().names()) > 10
    for module in modules:
        run(["spirv-val", "--target-env", "vulkan1.1", module])


@pytest.mark.parametrize("flags", [[], ["-g", "-O", "size", "--compress", "--cpp-shards", "2"]])
def test_the_same_bytes_in_any_folder_and_at_any_j(project, tmp_path, flags):
    files = {
        "templates/k.glslt": '#include "sub/h.h"\n' + FILL,
        "templates/sub/h.h": "",
        "params/k.yaml": TWO,
    }
    other = type(project)(tmp_path / "a" / "b", tmp_path / "other cache")
    project.write(files).build("-j", "4", *flags)
    other.write(files).build("-j", "1", *flags)
    assert tree(project.output) == tree(other.output)
    assert not any(str(tmp_path).encode() in data for data in tree(project.output).values())


def test_checkouts_share_a_cache(project, tmp_path):
    files = {
        "templates/k.glslt": '#include "h.h"\n' + FILL,
        "templates/h.h": "",
        "params/k.yaml": TWO,
    }
    assert project.write(files).build()["compiled"] == 2
    assert type(project)(tmp_path / "other", project.cache).write(files).build()["cached"] == 2


def test_identical_sources_compile_once_and_are_stored_once(project):
    result = project.write({"templates/a.glslt": MAIN, "templates/b.glslt": MAIN}).build()
    assert (result["shaders"], result["compiled"]) == (2, 1)
    spirv = project.registry().shader("b").spirv
    assert (project.output / "shader_registry/registry.bin").read_bytes().count(spirv) == 1
    project.cpp("CHECK(VK_KERNEL(a).code() == VK_KERNEL(b).code());")


def test_stages_names_and_targets(project):
    project.write(
        {
            "templates/blur.frag.glslt": MAIN,
            "templates/blur.vert": "#version 450\n" + MAIN,
            "templates/c.comp": "#version 450\n" + MAIN,
            "templates/k.glslt": MAIN,
            "templates/k.glsl": "#version 450\n" + MAIN,
            "params/p.yaml": "k: {shader_variants: [{NAME: f, STAGE: fragment}, {NAME: new, VK_VERSION: 1.3}]}",
        }
    ).build("--target-env", "vulkan1.0")
    registry = project.registry()
    stages = {name: registry.shader(name).stage for name in registry.names()}
    assert stages == {
        "blur_frag": "fragment", "blur_vert": "vertex", "f": "fragment",
        "c": "compute", "k": "compute", "new": "compute",
    }  # fmt: skip
    assert [registry.shader(name).spirv[5] for name in ("c", "new")] == [0, 6]


@pytest.mark.parametrize("compiler", ["glslc", "glslang"])
def test_includes_search_own_folder_then_sources_then_extra(project, compiler):
    project.write(
        {
            "templates/sub/k.glslt": '#include "a.h"\n#include <b.h>\n #  include "c.glsl"\n'
            "layout(local_size_x = A + B + C) in;\n" + MAIN,
            "templates/sub/a.h": "#define A 1",
            "templates/a.h": "#error shadowed",
            "templates/b.h": "#define B $WIDE",
            "extra/b.h": "#error shadowed",
            "templates/c.glsl": '#include "d.h"\n#if 0\n#include "absent.h"\n#include "bad.h"\n#endif',
            "extra/d.h": "#define C 100",
            "extra/bad.h": "$UNKNOWN",
        }
    ).build("-I", "extra", "-D", "WIDE=10", "--compiler", compiler)
    assert project.registry().names() == ["k"]
    assert project.registry().shader("k").local_size == (111, 1, 1)


def test_glslang_gives_a_hint_and_locates_errors(project):
    project.write({"templates/k.glslt": '#include "h.h"\n' + MAIN, "templates/h.h": ""})
    assert "glslc" in project.run("build", "--compiler", "glslangValidator").stderr
    project.write({"templates/k.glslt": '#include "h.h"\n\nvoid main() { x; }\n'})
    assert "templates/k.glslt:3: error: 'x'" in project.fails("--compiler", "glslang")


def test_a_flag_beats_the_environment_which_beats_the_file(project):
    project.write(
        {
            "pyproject.toml": '[tool.shadergen]\nsources = ["s"]\noutput = "out"\ncompiler = "bin/file"\n'
            "[tool.shadergen.defines]\nV = 1.50\n",
            "s/k.glslt": FILL,
        }
    )
    environment = {"SHADERGEN_COMPILER": "from-env"}
    assert "bin/file" in project.fails()
    assert "from-env" in project.fails(env=environment)
    command = [sys.executable, "-m", "shadergen", "build", "--compiler", "glslc"]
    run(command, project.root / "s", env={**project.env, **environment})
    assert "float(1.50)" in (project.root / "out/glsl/k.glsl").read_text()


@pytest.mark.parametrize(
    "arguments",
    [["-O", "fast"], ["-j", "0"], ["-D", "X"], ["--name", "a b"], ["--name", "json"], ["--nope"]],
)
def test_a_wrong_call_exits_2(project, arguments):
    assert "Usage:" in project.run("build", *arguments, status=2).stderr


def test_json_is_printed_on_failure_too(project):
    project.write({"templates/k.glslt": "// a\nvoid main() { x; }\n"})
    (diagnostic,) = json.loads(project.run("build", "--json", status=1).stdout)["diagnostics"]
    assert (diagnostic["path"], diagnostic["line"]) == ("templates/k.glslt", 2)


def test_the_python_api(project, monkeypatch):
    monkeypatch.chdir(project.write({"s/k.glslt": FILL}).root)
    result = shadergen.build("s", output="out", defines={"V": 3}, cache_dir=project.cache)
    assert (result.shaders, result.compiled, result.cached) == (1, 1, 0)
    with pytest.raises(shadergen.BuildError) as caught:
        shadergen.build("s", output="out")
    assert [d.message for d in caught.value.diagnostics] == ["unknown name 'V'"]


def test_loading_a_missing_folder_does_not_build_its_parent(project):
    project.write({"shadergen.toml": "", "templates/k.glslt": MAIN})
    with pytest.raises(shadergen.BuildError, match="no project folder"):
        shadergen.load(project.root / "typo")


def test_check_writes_nothing(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO})
    assert "out of date" in project.fails("--check")
    assert not project.output.exists()
    project.build()
    project.build("--check")
    before = tree(project.output)
    project.write({"params/k.yaml": TWO.replace("2", "3")})
    assert "no longer built: glsl/k_2.glsl" in project.fails("--check")
    assert tree(project.output) == before


def test_explain_names_what_changed(project):
    project.write({"templates/k.glslt": '#include "h.h"\n' + MAIN, "templates/h.h": ""})
    assert project.build("--explain")["reasons"] == {"k": "it is new"}
    project.write({"templates/h.h": "float x;"})
    assert "k: h.h changed" in project.run("build", "--explain").stdout
    assert project.build("--explain", "-g")["reasons"] == {"k": "the flags changed"}


@pytest.mark.posix
def test_a_terminal_gets_a_bar_and_a_pipe_one_line(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO})
    ours, theirs = os.openpty()
    command, env = [sys.executable, "-m", "shadergen", "build"], {**project.env, "TERM": "xterm"}
    subprocess.run(command, cwd=project.root, env=env, stdout=theirs, stderr=theirs, check=True)
    assert b"2/2" in os.read(ours, 1 << 16)
    done = project.run("build", "-g")
    assert (done.stdout.count("\n"), done.stderr) == (1, "")


def test_an_imported_registry_outlives_a_rebuild_and_works_from_a_zip(project):
    project.write({"templates/k.glslt": FILL}).build("-D", "V=1")
    registry, spirv = project.registry(), (project.output / "spv/k.spv").read_bytes()
    archive = shutil.make_archive(project.root / "archive", "zip", project.output)
    project.build("-D", "V=2")
    assert registry.shader("k").spirv == spirv != project.registry().shader("k").spirv
    code = "from shader_registry import registry; print(registry.shader('k').spirv.hex())"
    assert (
        run([sys.executable, "-c", code], env={"PYTHONPATH": archive}).stdout.strip() == spirv.hex()
    )


def test_a_damaged_data_file_says_so(project):
    project.write({"templates/k.glslt": MAIN}).build()
    registry, path = project.registry(), project.output / "shader_registry/registry.bin"
    for size in (-1, 30):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(ImportError, match="damaged"):
            project.registry()
    with pytest.raises(ImportError, match="overwritten"):
        registry.shader("k")
