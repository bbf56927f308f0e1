"""Files as people save them, and text that must stay text."""

import json
import os
import re
import time

import pytest

from support import FILL, REPOSITORY, TWO, run, tree

CLEAN = {
    "templates/k.glslt": '#include "m.h"\n// Größe\n{% if V %}\n' + FILL + "{% endif %}\n",
    "templates/m.h": "$if True:\n  #define ADD(x) \\\n    (x + 1)\n",
    "params/k.yaml": "# Größe\n" + TWO,
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no-final-newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def expected(project):
    project.write(CLEAN).build()
    return tree(project.output)


@pytest.mark.parametrize("way", SAVED)
def test_an_encoding_changes_nothing(project, expected, way):
    project.write({name: SAVED[way](text) for name, text in CLEAN.items()}).build()
    assert tree(project.output) == expected


@pytest.mark.posix
def test_endings_litter_documents_and_links_change_nothing(project, expected):
    templates, params = project.root / "templates", project.root / "params"
    (templates / "k.glslt").rename(templates / "k.GLSLT")
    (params / "k.yaml").unlink()
    litter = ("k.glslt~", ".k.glslt.swp", "#k.glslt#", "k.glslt.orig", "._k.glslt", ".git/x.glsl")
    project.write({f"templates/{name}": b"\0junk" for name in litter})
    project.write(
        {"params/k.YML": f"---\n---\n{TWO}...\n", "params/a.yaml": "", "params/b.yaml": "# x"}
    )
    project.write({"templates/m.h": CLEAN["templates/m.h"].replace("  ", "\t")})
    (templates / "loop").symlink_to(templates)
    (templates / "self").symlink_to("self")
    (templates / ".#k.glslt").symlink_to("user@host.1")
    (params / "k.GLSLT").symlink_to(templates / "k.GLSLT")
    project.build()
    assert tree(project.output) == expected


@pytest.mark.posix
def test_a_broken_link_and_a_pipe_are_named(project):
    project.write(CLEAN)
    (project.root / "templates/gone.glsl").symlink_to("nowhere")
    os.mkfifo(project.root / "params/pipe.yaml")
    stderr = project.fails()
    assert (
        "it is a link to nowhere" in stderr
        and "pipe.yaml: error: this is not a regular file" in stderr
    )


@pytest.mark.posix
def test_odd_paths_reach_make_and_ninja_through_the_depfile(project):
    folder = "-a b#c$d é"
    project.write(
        {f"{folder}/-k $#.glslt": '#include "h $#.h"\nvoid main() {}', f"{folder}/h $#.h": ""}
    )
    project.write(
        {
            "Makefile": "stamp:\n\ttouch stamp\n-include deps.d\n",
            "build.ninja": "rule r\n  command = touch stamp\n  depfile = deps.d\nbuild stamp: r\n",
        }
    )
    project.build("--depfile", "deps.d", "--depfile-target", "stamp", "--", folder)
    assert project.registry().names() == ["_k___"]
    run(["ninja"], project.root)
    run(["make", "-q"], project.root)
    assert "no work to do" in run(["ninja"], project.root).stdout
    os.utime(project.root / folder / "h $#.h", (2**31, 2**31))
    run(["make", "-q"], project.root, status=1)
    assert "touch stamp" in run(["ninja", "-n"], project.root).stdout


@pytest.mark.posix
def test_a_file_name_cannot_add_a_recipe_to_the_depfile(project):
    project.write(
        {
            "templates/a;touch hacked;.glslt": "void main() {}",
            "templates/b\nc.glslt": "void main() {}",
        }
    )
    project.write({"Makefile": "generated/manifest.json:\n\ttouch ran\n-include deps.d\n"})
    project.build("--depfile", "deps.d")
    run(["make"], project.root)
    assert (project.root / "ran").exists() and not (project.root / "hacked").exists()


def test_names_and_values_stay_text(project):
    nasty = "\"'''\\ */ ??/ {{ x }} %s </script>\né\u2028"
    op = 'a"b\\c ??/ é'
    values = {nasty: nasty, "LONG": "é" * 40_000, "REGISTER_FOR": [op, ["catchall"]]}
    names = ["../../escape", "class", "class_", "1st", "linux"]
    entry = {"parameter_names_with_default_values": {**values, "REGISTER_FOR": None}}
    entry["shader_variants"] = [
        {"NAME": names[0], **values},
        *({"NAME": name} for name in names[1:]),
    ]
    template = "layout(push_constant) uniform P { int new; int new_; int errno; };\nvoid main() {}"
    project.write(
        {"templates/k.glslt": template, "params/k.yaml": json.dumps({"k": entry})}
    ).build()
    assert sorted(os.listdir(project.root.parent)) == ["cache", project.root.name]
    assert project.registry().lookup(op).params[nasty] == nasty
    assert json.loads((project.output / "manifest.json").read_text())["table"] == {
        op: {"catchall": "______escape"}
    }
    printed = project.cpp(
        f"""CHECK(shader_registry::lookup(R"({op})") == &VK_KERNEL(______escape));
        CHECK(std::strlen(VK_KERNEL(class).param("LONG")) == 80000);
        std::fputs(VK_KERNEL(1st).params[0].value, stdout);""".replace(
            'R"(' + op + ')"', '"a\\"b\\\\c ?\\?/ é"'
        ),
        head='#include "shader_registry_constants.h"',
    )
    assert printed == nasty


@pytest.mark.parametrize("output", ["glsl", "."])
def test_the_output_cannot_land_on_the_sources(project, output):
    project.write({"glsl/k.glsl": "#version 450\nvoid main() {}"})
    assert "source folder" in project.fails("glsl", "-o", output)


def test_an_output_inside_the_sources_is_skipped(project):
    project.write({"k.glslt": "void main() {}"})
    for output in ("generated", "generated", "other"):
        assert project.build(".", "-o", output)["shaders"] == 1


def test_the_users_files_are_not_overwritten(project):
    project.write({"templates/k.glslt": "void main() {}", "out/manifest.json": "mine"})
    assert "out/manifest.json: error: the build would overwrite" in project.fails("-o", "out")
    assert "name of a source" in project.fails("--depfile", "templates/k.glslt")
    for depfile in ("out/manifest.json", "generated/manifest.json"):
        assert "the depfile would overwrite" in project.fails("--depfile", depfile)
    assert tree(project.root / "out")["manifest.json"] == b"mine"
    for target in ("a", "b"):  # its own, under any name
        project.build("--depfile", "deps.mk", "--depfile-target", target)


@pytest.mark.posix
def test_the_make_rule_of_the_docs(project):
    def ran():
        time.sleep(0.02)  # so that an edit is newer than the stamp, and the other way round
        printed = run(["make"], project.root, env=project.env).stdout
        time.sleep(0.02)
        return "shadergen build" in printed

    (rule,) = re.findall(r"```make\n(.*?)```", (REPOSITORY / "docs/cpp.md").read_text(), re.S)
    project.write({"Makefile": rule, "templates/k.glslt": "void main() {}"})
    assert ran() and not ran()
    project.run("clean")
    assert ran() and not ran()
    project.write({"shadergen.toml": 'tuning = "tuned/t.json"'})
    assert ran()
    project.write({"tuned/t.json": '{"format": 1, "entries": []}'})
    assert ran() and not ran()


def test_a_copy_of_an_output_without_its_hidden_files_is_taken_over(project):
    project.write({"templates/k.glslt": FILL}).build("-D", "V=1")
    project.write({f"copy/{n}": data for n, data in tree(project.output).items() if n[0] != "."})
    assert project.build("-D", "V=2", "-o", "copy")["compiled"] == 1


def test_a_shared_body_is_no_shader_of_its_own(project):
    project.write(
        {"s/a.comp": '#version 450\n#include "body.glsl"', "s/body.glsl": "void main() {}"}
    )
    assert project.build("s")["shaders"] == 1


def test_an_infinite_default_stays_valid_json_and_cpp(project):
    project.write(
        {"templates/k.glslt": "layout(constant_id = 1) const float F = 1. / 0.;\nvoid main() {}"}
    )
    project.build()
    json.loads((project.output / "manifest.json").read_text(), parse_constant=pytest.fail)
    assert project.registry().shader("k").spec_constants[0].default == float("inf")
    project.cpp("CHECK(VK_KERNEL(k).spec_constants[0].default_value > 1e308);")


@pytest.mark.parametrize(
    "files",
    [
        {"templates/notes.txt": ""},
        {"templates/common.glsl": "const int N = 1;"},
        {"params/k.yaml": "k: {shader_variants: [{NAME: a}]}\nj: {shader_variants: [{NAME: b}]}"},
    ],
)
def test_a_project_without_shaders_gets_one_error(project, files):
    printed = project.write(files).fails()
    assert "found no shaders" in printed and printed.count("error:") == 1


def test_an_empty_project_is_told_so_before_it_needs_a_compiler(project):
    project.write({"templates/notes.txt": ""})
    assert "found no shaders" in project.fails("--compiler", "./missing/glslc")


def test_params_that_were_skipped_are_named_beside_the_lack_of_shaders(project):
    printed = project.write({"params/other.yaml": "colour: {red: 1}"}).fails()
    assert "skipped params/other.yaml" in printed and "found no shaders" in printed
