"""An edit costs what was edited."""

import pytest

import shadergen
from shadergen.builder.tasks import Tasks
from support import FILL, TWO, tree

MACRO = "{%% macro value() %%}%d{%% endmacro %%}"
FILES = {
    "templates/k.glslt": FILL,
    "params/k.yaml": TWO,
    "templates/importer.glslt": '{% import "m.jinja" as m %}\n' + FILL.replace("$V", "${m.value()} + 9"),
    "templates/importer_too.glslt": '{% from "m.jinja" import value %}\n' + FILL.replace("$V", "${value()} + 99"),
    "templates/m.jinja": MACRO % 3,
    "templates/includer.glsl": '#version 450\n#include "a.h"\n' + FILL.replace("$V", "H"),
    "templates/includer_too.glsl": '#version 450\n#include "a.h"\n' + FILL.replace("$V", "H + 1"),
    "templates/a.h": '#include "b.h"\n',
    "templates/b.h": "#define H 4\n",
}  # fmt: skip


@pytest.fixture
def rendered(project, monkeypatch):
    """Builds in this process, and gives the shaders that the workers were asked for."""
    monkeypatch.chdir(project.write(FILES).root)
    names, cut = [], Tasks.cut

    def noting(self, expansions, *rest):
        names.extend(variant.name for each in expansions for variant in each.selected)
        return cut(self, expansions, *rest)

    monkeypatch.setattr(Tasks, "cut", noting)

    def build(**options):
        names.clear()
        shadergen.build(cache_dir=project.cache, **options)
        return sorted(names)

    return build


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({}, []),
        ({"templates/k.glslt": FILL + "float edited;\n"}, ["k_1", "k_2"]),
        ({"params/k.yaml": TWO.replace("2", "3")}, ["k_1", "k_3"]),
        ({"templates/importer.glslt": FILES["templates/importer.glslt"] + "float edited;"}, ["importer"]),
        ({"templates/m.jinja": MACRO % 5}, ["importer", "importer_too"]),
        ({"templates/b.h": "#define H 5\n"}, ["includer", "includer_too"]),
        ({"templates/new.glslt": "void main() {}", "templates/unused.h": ""}, ["new"]),
        ({"generated/spv/includer.spv": "damaged"}, ["includer"]),
        ({"generated/shader_registry.cpp": "", "generated/shader_registry/registry.bin": ""}, []),
    ],
)  # fmt: skip
@pytest.mark.parametrize("options", [{}, {"compress": True, "cpp_shards": 2}], ids=str)
def test_an_edit_renders_only_the_templates_that_read_it(
    project, rendered, edit, expected, options
):
    assert len(rendered(**options)) == 6
    project.write(edit)
    assert rendered(**options) == expected
    rendered(output="clean", **options)
    built = {n: data for n, data in tree(project.output).items() if "-kept" not in n}
    assert built == tree(project.root / "clean")


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.posix
def test_an_edit_of_a_body_changes_one_shard_and_no_table(project, monkeypatch, compress):
    monkeypatch.chdir(project.write(FILES).root)
    options = {"cache_dir": project.cache, "cpp_shards": 4, "compress": compress}
    shadergen.build(**options)
    project.write({"templates/k.glslt": FILL + "float edited;\n"})
    (cpp,) = [name for name in shadergen.build(**options).changed if name.endswith((".h", ".cpp"))]
    assert cpp.startswith("shader_registry_spirv_")
    size = len(project.registry().shader("k_2").spirv)
    project.cpp(
        f"CHECK(VK_KERNEL(k_2).code_size() == {size} && VK_KERNEL(k_2).code()[{size // 4 - 1}] == 0x10038);",
        "-lz",
    )


@pytest.mark.parametrize("flags", [[], ["--compress"]])
@pytest.mark.posix
def test_code_that_two_shards_share_outlives_its_first_owner(project, flags):
    project.write({f"templates/{name}.glslt": "void main() {}" for name in "abcd"})
    project.build("--cpp-shards", "3", *flags)
    project.write({"templates/a.glslt": "void main() { int x = 1; }"}).build(
        "--cpp-shards", "3", *flags
    )
    project.cpp(
        "CHECK(VK_KERNEL(b).code() == VK_KERNEL(d).code() && VK_KERNEL(a).code() != VK_KERNEL(b).code());",
        "-lz",
    )


def test_the_warnings_of_a_current_unit_are_given_with_those_of_a_new_one(project):
    warns = '#include "h.h"\n' + FILL
    project.write({"templates/h.h": "#extension GL_X_y : enable\n", "params/k.yaml": TWO})
    project.write(
        {"templates/k.glslt": warns, "templates/other.glslt": warns.replace("$V", "7")}
    ).build()
    project.write({"templates/other.glslt": warns.replace("$V", "8")})
    (warning,) = project.build()["diagnostics"]
    assert warning["notes"] == ["in all 3 variants: k_1, k_2, other"]
    assert project.build()["diagnostics"] == [warning]


def test_an_edit_of_a_body_neither_links_nor_needs_jinja(project):
    project.write({"templates/k.glsl": "#version 450\n" + FILL, "params/k.yaml": TWO}).build()
    project.write({"templates/k.glsl": "#version 450\n" + FILL + "float edited;\n"})
    stderr = project.run("build", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split()[-1] for line in stderr.splitlines()}
    assert "yaml" in imported and imported.isdisjoint(["jinja2", "shadergen.link", "filelock"])
