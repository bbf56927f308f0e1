"""What outdates a build and what does not. A doubt always means compiling."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

import shadergen
from support import FILL, TWO, run, tree

TYPES = "#if defined(TYPE_A)\n#define SCALE 1\n#elif defined(TYPE_B)\n#define SCALE 2\n#endif\n"
PLAIN = {
    "src/types.h": TYPES,
    "src/k.comp": '#version 450\n#include "types.h"\n' + FILL.replace("$V", "SCALE * N"),
    "params/k.yaml": """
        k:
          glsl: ../src/k.comp
          macros: true
          generate_variant_forall:
            type: [{SUFFIX: a, VALUES: {TYPE_A: 1}}, {SUFFIX: b, VALUES: {TYPE_B: 1}}]
            N: [3, 5]
          shader_variants: [{NAME: k}]
    """,
}


def imports(project, *arguments, cwd=None, env=None):
    """The modules that a successful command imported, and what it printed."""
    command = [sys.executable, "-X", "importtime", "-m", "shadergen", *arguments]
    done = run(command, cwd or project.root, env={**project.env, **(env or {})})
    return {line.split()[-1] for line in done.stderr.splitlines()}, done.stdout


def renders(project, *arguments, **options):
    return "shadergen.builder.making" in imports(project, "build", *arguments, **options)[0]


def assert_as_from_nothing(project, *flags):
    project.build(*flags, "-o", "clean", "--cache-dir", "empty")
    assert tree(project.output) == tree(project.root / "clean")


def test_an_edit_of_one_branch_compiles_the_variants_that_take_it(project):
    project.write(PLAIN).build()
    reasons = project.replace("src/types.h", "SCALE 2", "SCALE 7").build("--explain")["reasons"]
    assert sorted(reasons) == ["k_b_3", "k_b_5"] and "types.h changed" in reasons["k_b_3"]
    assert_as_from_nothing(project)


def test_a_comment_in_a_plain_sources_header_renders_nothing(project):
    project.write(PLAIN).build()
    assert not renders(project.write({"src/types.h": f"/* a\nremark */\n\n{TYPES}"}))
    assert_as_from_nothing(project)
    assert project.replace("src/types.h", "SCALE 1", "SCALE 9").build()["compiled"] == 2


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (TYPES.replace("SCALE 1", "SCALE line") + "const int line = __LINE__;\n", ()),
        (TYPES, ("-g",)),
    ],
    ids=["__LINE__", "-g"],
)
def test_a_comment_counts_where_the_code_shows_lines(project, header, flags):
    project.write({**PLAIN, "src/types.h": header}).build(*flags)
    before = tree(project.output / "spv")
    project.write({"src/types.h": "// a remark\n" + header}).build(*flags)
    assert tree(project.output / "spv")["k_a_3.spv"] != before["k_a_3.spv"]
    assert_as_from_nothing(project, *flags)


def test_a_warning_moves_with_its_line(project):
    header = TYPES + "#extension GL_X_y : enable\n"
    for lines in (0, 2, 0):
        project.write({**PLAIN, "src/types.h": "//\n" * lines + header})
        assert [each["line"] for each in project.build()["diagnostics"]] == [6 + lines]


@pytest.mark.posix
def test_a_wrapper_may_define_macros_so_every_branch_counts(project):
    script = f'#!/bin/sh\nexec {shutil.which("glslc")} -DOWN "$@"\n'
    header = "#ifdef OWN\n#define SCALE 1\n#else\n#define SCALE 2\n#endif\n"
    project.write({**PLAIN, "bin/glslc": script, "src/types.h": header})
    project.build("--compiler", "bin/glslc")
    project.replace("src/types.h", "SCALE 1", "SCALE 7").build("--compiler", "bin/glslc")
    assert_as_from_nothing(project, "--compiler", "bin/glslc")


def test_comments_and_other_tables_of_the_settings_render_nothing(project):
    text = '[project]\nversion = "1"\n[tool.shadergen]\noptimize = "size"\n'
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO, "pyproject.toml": text}).build()
    assert not renders(
        project.write({"pyproject.toml": "# a remark\n" + text.replace('"1"', '"2"')})
    )
    assert not renders(project, cwd=project.root / "params")
    assert renders(project.write({"pyproject.toml": text.replace("size", "none")}))


def test_a_stored_warning_follows_the_working_folder(project):
    files = {"templates/h.h": "", "inc/h.h": "//", "shadergen.toml": 'include_dirs = ["inc"]'}
    project.write({**files, "templates/k.glslt": "#include <h.h>\nvoid main() {}"})
    for folder, shown in ((".", "templates/h.h"), ("templates", "h.h"), (".", "templates/h.h")):
        command = [sys.executable, "-m", "shadergen", "build"]
        said = run(command, project.root / folder, env=project.env).stderr
        assert f'"h.h" is {shown} here' in said


def test_a_stray_file_in_the_package_outdates_nothing(project, tmp_path):
    copy = shutil.copytree(Path(shadergen.__file__).parent, tmp_path / "site/shadergen")
    env = {"PYTHONPATH": str(copy.parent)}
    project.write({"templates/k.glslt": "void main() {}"}).build(env=env)
    for name in (".DS_Store", "spirv/._reflect.py", "spirv/reflect.py~", "emit/Thumbs.db"):
        (copy / name).write_bytes(b"\0stray")
    assert not renders(project, env=env)


def stamped(project, *arguments, **options):
    """Build until a stamp answers, which it does once the files' time stamps have settled."""
    for _ in range(3):
        modules, printed = imports(project, *arguments, **options)
        if "shadergen.diagnostics" not in modules:
            assert not modules & {"click", "typing", "json", "argparse"}
            return printed
        time.sleep(0.02)
    pytest.fail("no stamp answered")


@pytest.mark.linux
@pytest.mark.parametrize(
    "arguments",
    [
        ["build"],
        ["build", "--json", "--explain"],
        ["gen-vulkan-spv", "-i", "templates", "-o", "out"],
    ],
    ids=" ".join,
)
def test_a_stamp_says_what_an_ordinary_build_would(project, arguments):
    project.write({"templates/k.glsl": "#version 450\nvoid main() {}\n"})
    quick = stamped(project, *arguments)
    os.utime(project.root / "templates/k.glsl")
    modules, ordinary = imports(project, *arguments)
    assert "shadergen.builder.pipeline" in modules
    assert quick.rpartition(", 0.")[0] == ordinary.rpartition(", 0.")[0] or quick == ordinary
    assert "compiled" in quick


def relink(path, target):
    path.unlink()
    path.symlink_to(target)


def hidden_edit(path):
    before = path.stat()
    path.write_text(path.read_text().replace("1", "2"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "a header, with its old time": lambda root: hidden_edit(root / "one/h.h"),
    "a header that shadows it": lambda root: (root / "first/h.h").write_text("#define H 3"),
    "a link's target": lambda root: relink(root / "linked", "two"),
    "a new template": lambda root: (root / "templates/sub/n.glslt").write_text("void main() {}"),
    "a new source folder": lambda root: shutil.copytree(root / "spare", root / "params"),
    "a dangling link's folder": lambda root: shutil.copytree(root / "spare", root / "awaited"),
    "new settings": lambda root: (root / "shadergen.toml").write_text('optimize = "size"'),
    "a new tuning file": lambda root: (root / "shadergen.tuning.json").write_text("{"),
    "a damaged output": lambda root: hidden_edit(root / "generated/glsl/k.glsl"),
    "a lost depfile": lambda root: (root / "k.d").unlink(),
    "another compiler on PATH": lambda root: shutil.copy(root / "spare/glslc", root / "bin"),
}


@pytest.mark.linux
@pytest.mark.parametrize("change", CHANGES)
def test_no_stamp_answers_after_a_change_of(project, change):
    project.write(
        {
            "templates/k.glslt": '#include "h.h"\n' + FILL.replace("$V", "H + 1"),
            "templates/sub/.keep": "",
            "one/h.h": "#define H 1",
            "two/h.h": "#define H 2",
            "first/.keep": "",
            "bin/.keep": "",
            "spare/n.glslt": "void main() {}",
            "spare/glslc": f'#!/bin/sh\nexec {shutil.which("glslc")} "$@"\n',
        }
    )
    (project.root / "linked").symlink_to("one")
    (project.root / "templates/link").symlink_to("../awaited")
    env = {"PATH": f"{project.root / 'bin'}:{os.environ['PATH']}"}
    arguments = ["build", "-I", "first", "-I", "linked", "--depfile", "k.d"]
    stamped(project, *arguments, env=env)
    CHANGES[change](project.root)
    done = project.run(*arguments, status=None, env={**env, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "shadergen.builder.pipeline" in done.stderr
