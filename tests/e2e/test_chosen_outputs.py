"""Which shaders and files a build writes: `--only`, `--stubs`, `--emit`, extra outputs, shards."""

import shutil

import pytest

from support import FILL, MANY, doc_files, run, tree

MUL = {
    "templates/mul.comp": "#version 450\nlayout(local_size_x = LOAD) in;\nvoid main() {}\n",
    "params/mul.yaml": doc_files("docs/params.md")["params/mul.yaml"],
}
RECIPE = doc_files("docs/plain-trees.md")


@pytest.mark.parametrize(
    ("patterns", "count"), [(["!k_1*"], 19), (["!k_1*", "k_10"], 1), (["k_1*", "!k_1?", "k_12"], 2)]
)
def test_later_patterns_win(project, patterns, count):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": MANY})
    assert project.build(*(f"--only={each}" for each in patterns))["shaders"] == count


@pytest.mark.posix
def test_the_manuals_recipe_links(project):
    main = '#include "tables.h"\nint main() { return !(mul_len[0] > 20 && mul_len[1] == 0); }\n'
    project.write({**MUL, **RECIPE, "main.cpp": main})
    package = project.run("--cmake-dir").stdout.strip()
    run(["cmake", "-B", "build", "-G", "Ninja", f"-Dshadergen_DIR={package}"], project.root)
    run(["cmake", "--build", "build"], project.root, env=project.env)
    run([project.root / "build/host"])
    assert not (project.root / "build/shaders_generated/spv").exists()


def test_any_choice_of_outputs_is_as_a_new_build_of_it(project):
    project.write(MUL)
    for number, emit in enumerate(["arrays", "cpp,spirv", "python", "sources", "arrays,cpp"]):
        project.build("--emit", emit)
        shutil.rmtree(project.cache / "objects", ignore_errors=True)
        project.write({f"templates/new{number}.comp": "#version 450\nvoid main() {}\n"})
        project.build("--emit", emit)
        project.build("--emit", emit, "-o", f"new{number}", "--cache-dir", f"cache{number}")
        assert tree(project.output) == tree(project.root / f"new{number}")
        assert (project.output / "spv").exists() == ("spirv" in emit)
        assert (project.output / "shader_registry.h").exists() == ("cpp" in emit)
    assert "sprv" in project.run("build", "--emit", "sprv", status=2).stderr


def test_an_extra_output_follows_its_template_and_the_shaders(project):
    template = "{% for s in shaders.values() %}${s.name}:${s.local_size[0]} {% endfor %}"
    settings = '[extra_outputs]\n"sub/my-list.txt" = "list.jinja"\n'
    project.write({**MUL, "list.jinja": template, "shadergen.toml": settings}).build()
    made = project.output / "sub/my-list.txt"
    assert made.read_text().split() == ["mul_q4:8", "mul_q8:4"]
    project.replace("list.jinja", ":", "=").fails("--check")
    project.replace("params/mul.yaml", "else 4", "else 2").build()
    assert made.read_text().split() == ["mul_q4=8", "mul_q8=2"]
    assert "list.jinja:1" in project.replace("list.jinja", "s.name", "s.nam").fails()
    project.write({"shadergen.toml": ""}).build()
    assert not made.exists()


@pytest.mark.parametrize("name", ["../up.h", "manifest.json", "spv", "Shader_Registry.h"])
def test_an_extra_output_takes_no_other_place(project, name):
    project.write(
        {**MUL, "t.jinja": "x", "shadergen.toml": f'[extra_outputs]\n"{name}" = "t.jinja"'}
    )
    assert "shadergen.toml:2" in project.fails()


def test_shards_are_even_and_an_edit_moves_nothing(project):
    others = {f"templates/o{n}.glslt": FILL.replace("$V", str(n)) for n in range(40, 46)}
    project.write({"templates/k.glslt": FILL, "params/k.yaml": MANY, **others})

    def shards():
        project.build("--emit", "arrays", "--cpp-shards", "4")
        return [path.read_bytes() for path in sorted(project.output.glob("*_arrays_?.cpp"))]

    before = shards()
    assert max(map(len, before)) < 2 * sum(map(len, before)) / 4
    project.replace("templates/o40.glslt", "float(40)", "sin(y[1])")
    assert sum(old != new for old, new in zip(before, shards(), strict=True)) == 1


def test_diff_tells_kinds_apart_and_fits_a_comment(project):
    def build(folder, defaults, count=30):
        axis = f"generate_variant_forall: {{V: [RANGE: [1, {count}]]}}, shader_variants: [NAME: k]"
        params = f"k: {{parameter_names_with_default_values: {{{defaults}}}, {axis}}}"
        project.write({"params/k.yaml": params}).build("-o", folder)

    project.write({"templates/k.glslt": FILL})
    build("old", "A: 1")
    build("null", "A: 1, B: null", 31)
    assert "1 added, 0 removed, 0 changed" in project.run("diff", "old", "null").stdout
    build("long", f"A: {'x' * 70_000}")
    said = project.run("diff", "old", "long", "--markdown").stdout
    assert "30 only in parameters" in said and len(said) < 65_536
    project.replace("templates/k.glslt", "y[0]", "y[1]")
    build("code", "A: 1")
    assert "30 only in their code" in project.run("diff", "old", "code").stdout
