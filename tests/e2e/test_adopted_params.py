"""`adopt` writes params that are easy to extend, and `--check` keeps them in step."""

import pytest
import yaml

from support import tree
from wrapping import wrapped

pytestmark = pytest.mark.posix
SOURCE = """#version 450
layout(binding = 0) buffer Y { int y[]; };
void main() {
#if defined(FORMAT_RGB) || defined(FORMAT_R11)
  y[0] = %d;
#endif
#ifdef FLIP
  y[1] = 1;
#endif
}
"""
FORMATS = ["rgb", "rgba", "bgra", "r11", "yuv_420", "yuv_444", "depth", "alpha"]
SCRIPT = """mkdir -p out
for f in %s; do
  macro=-DFORMAT_$(echo $f | tr a-z A-Z)=1
  glslc $macro copy.comp -o out/copy_$f.spv &
  [ $f = depth ] || glslc $macro -DFLIP=1 copy.comp -o out/copy_${f}_flip.spv &
  glslc $macro read_$f.comp -o out/read_$f.spv
  wait
done
"""


def test_a_new_type_is_one_word_and_check_tells_of_it(project):
    sources = {f"read_{name}.comp": SOURCE % n for n, name in enumerate([*FORMATS, "new"])}
    project.write({**sources, "copy.comp": SOURCE % 99, "make.sh": SCRIPT % " ".join(FORMATS)})
    assert "23 of 23" in project.run("adopt", "sh", "make.sh").stdout
    text = (project.root / "params/shaders.yaml").read_text()
    assert len(yaml.safe_load(text)) == 2 and text.count("yuv_420") == 1
    assert str(project.root) not in text + (project.root / "shadergen.toml").read_text()
    assert (project.output / ".gitignore").read_text() == "*\n"

    with wrapped(project) as own:

        def check(status):
            before = tree(project.output)
            done = project.run("adopt", "--check", "sh", "make.sh", status=status, env=own.env)
            assert tree(project.output) == before
            return done.stdout + done.stderr

        assert "23 shaders" in check(0)
        project.replace("make.sh", "alpha", "alpha new")
        assert "only the command builds 3 shaders: copy_new, copy_new_flip, read_new" in check(1)
        project.replace("params/shaders.yaml", "yuv_444", "yuv_444, new")
        assert "26 shaders" in check(0)
        project.replace("make.sh", "-DFLIP=1", "").replace("make.sh", "rgb rgba", "rgba")
        said = check(1)
        assert "only the params build 3 shaders" in said and "other bytes in 7 shaders" in said


def test_a_shader_is_named_as_its_array(project):
    script = "glslangValidator -V --vn blit copy.comp -o a.h; glslangValidator -V -gVS copy.comp"
    project.write({"copy.comp": SOURCE % 1}).run("adopt", "--", "sh", "-c", script)
    assert sorted(tree(project.output / "spv")) == ["blit.spv", "comp.spv"]
    assert b"NonSemantic.Shader" in (project.output / "spv/comp.spv").read_bytes()


def test_piped_calls_get_an_axis_for_each_macro(project):
    call = "glslc -DA=$a -DB=$b copy.comp -o - | cat >> all"
    script = f"for a in x y z; do for b in p q r; do {call}; done; done"
    project.write({"copy.comp": SOURCE % 1}).run("adopt", "--", "sh", "-c", script)
    (entry,) = yaml.safe_load((project.root / "params/shaders.yaml").read_text()).values()
    assert entry["generate_variant_forall"] == {"A": ["x", "y", "z"], "B": ["p", "q", "r"]}


def test_check_compares_the_calls_where_debug_information_differs(project):
    call = ["glslc", "-g", "copy.comp", "-o", "k.spv"]
    project.write({"copy.comp": SOURCE % 1}).run("adopt", "--", *call, "-DFLIP=1")
    with wrapped(project) as own:
        for flags, status in ((["-DFLIP=1"], 0), ([], 1), (["-DFLIP=1", "-O"], 1)):
            project.run("adopt", "--check", "--", *call, *flags, status=status, env=own.env)
