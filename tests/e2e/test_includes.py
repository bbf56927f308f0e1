"""What is a header, and what including one may do."""

import re

import pytest

import shadergen
from support import FILL, run

VERSION, MAIN = "#version 450\n", "void main() {}\n"
THROUGH_BODY = VERSION + '#include "body.h"\n'
BUFFER = "layout(binding = ${next_binding()}) buffer B%s { float v%s[]; };\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.glsl", '// differs from "a.glsl"\n'),
        ("b.glsl", '/* was:\n#include "a.glsl"\n*/\n'),
        ("b.glsl", '// #include "a.glsl"\n'),
        ("b.glslt", '{# {% include "a.glsl" %} #}\n'),
        ("b.glsl", '#include "../other/a.glsl"\n'),
    ],
)
def test_only_a_real_include_makes_a_header(project, name, text):
    files = {"templates/a.glsl": THROUGH_BODY, f"templates/{name}": THROUGH_BODY + text}
    project.write({**files, "templates/body.h": MAIN, "other/a.glsl": ""}).build()
    assert project.registry().names() == ["a", "b"]


def test_a_comment_does_not_make_a_part_whole(project):
    part = "// needs #version 450\n" + MAIN
    project.write({"templates/a.glslt": '{% include "part.glsl" %}', "templates/part.glsl": part})
    assert project.build()["shaders"] == 1


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (BUFFER % (0, 0) + '#include "a.h"\n', "a.h:2: error: next_binding()"),
        ('#include "a.h"\n#include "b.h"\n', "and templates/a.h calls it too"),
        ('#if 1\n#include "a.h"\n#else\n#include "b.h"\n#endif\n', ""),
    ],
)
def test_only_one_file_of_a_shader_may_count_bindings(project, source, said):
    headers = {f"templates/{name}.h": "// a\n" + BUFFER % (name, name) for name in "ab"}
    project.write({"templates/k.glslt": source + MAIN, **headers})
    assert said in project.run("build", status=1 if said else 0).stderr


@pytest.mark.parametrize("shallow", ["a", "z"])
def test_the_depth_of_includes_is_each_shaders_own(project, shallow):
    project.write(
        {
            "shadergen.toml": "[limits]\ninclude_depth = 2\n",
            f"templates/{shallow}.glslt": '#include "2.h"\n' + MAIN,
            "templates/deep.glslt": '#include "1.h"\n' + MAIN,
            **{f"templates/{n}.h": f'#include "{n + 1}.h"\n' for n in (1, 2)},
            "templates/3.h": "",
        }
    )
    assert "2.h:1: error: includes are nested deeper" in project.fails()
    assert project.build("--only", shallow)["shaders"] == 1


def test_a_bare_name_that_fits_two_headers(project):
    files = {"templates/a/x.h": "", "templates/b/x.h": ""}
    project.write({**files, "templates/c/k.glsl": f'{VERSION}#include "x.h"\n{MAIN}'})
    for _ in ("built", "current"):
        (warning,) = project.build("--preset", "executorch")["diagnostics"]
        assert warning["path"] == "templates/b/x.h" and "templates/a/x.h" in warning["message"]
    project.write({"templates/c/x.h": ""})
    assert project.build("--preset", "executorch")["diagnostics"] == []


@pytest.mark.parametrize("flags", [[], ["-g", "-O", "size"], ["--compiler", "glslang"]])
def test_errors_around_line_directives(project, flags):
    header = "#line 1\n\nvoid g() { in_header; }\n"
    body = "\n\nvoid f() { before; }\n#line 1\nvoid main() {\n\n\n\n\n}\n"
    project.write({"templates/a.comp": VERSION + body, "templates/h.h": header})
    project.write({"templates/b.comp": f'{VERSION}#line 50\n#include "h.h"\n{MAIN}'})
    stderr = project.fails(*flags)
    assert "a.comp:4: error: 'before'" in stderr and "h.h:3: error: 'in_header'" in stderr


def test_a_missing_include_folder_is_named_until_it_exists(project):
    project.write({"templates/k.glslt": MAIN})
    (warning,) = project.build("-I", "extra")["diagnostics"]
    assert warning["message"] == "there is no include folder extra"
    assert project.write({"extra/h.h": ""}).build("-I", "extra")["diagnostics"] == []


def test_no_suggestion_is_sought_for_an_include_that_is_never_reached(project, monkeypatch):
    unreached = "".join(f'#include "gone{number}.h"\n' for number in range(20))
    project.write({"templates/k.glslt": f"#if 0\n{unreached}#endif\n{FILL}", "templates/h.h": ""})
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("difflib.get_close_matches", lambda *_: pytest.fail("it costs a search"))
    assert shadergen.build(defines={"V": 1}, cache_dir=project.cache).shaders == 1


@pytest.mark.parametrize("flags", [[], ["--compiler", "glslang"]])
def test_debug_information_has_the_author_s_files_lines_and_text(project, flags):
    header = "// twice\nfloat twice(float a) {\n  return a + a;\n}\n"
    template = (
        f"{VERSION}{{# not rendered\n#}}\n{{% for n in range(3) %}}\n// ${{n}}\n{{% endfor %}}\n"
        '#include "lib/twice.h"\nlayout(binding = 0) buffer B { float x; };\n'
        "void main() {\n  x = twice(x) * ${2 + 1};\n}\n"
    )
    project.write({"templates/k.glslt": template, "templates/lib/twice.h": header})
    project.build("-g", *flags)
    run(["spirv-val", project.output / "spv/k.spv"])
    listing = run(["spirv-dis", "--raw-id", project.output / "spv/k.spv"]).stdout
    paths = dict(re.findall(r'(%\d+) = OpString "(.*)"', listing))
    texts = re.findall(r'OpSource GLSL 450 (%\d+) "((?:[^"\\]|\\.)*)"', listing)
    shown = {paths[number]: text.replace('\\"', '"') for number, text in texts}
    assert shown == {"templates/k.glslt": template, "templates/lib/twice.h": header}
    for name, place in (("FAdd", "templates/lib/twice.h:3"), ("FMul", "templates/k.glslt:10")):
        number, line = re.findall(r"OpLine (%\d+) (\d+)", listing.partition(f"Op{name}")[0])[-1]
        assert f"{paths[number]}:{line}" == place
