"""Building from a list of compiler calls, and adopting the script that makes them."""

import json
import shutil

import pytest
import yaml

from support import run, tree

SOURCE = """#version 450
#include "near.h"
// $HOME {% not a tag \\ REGISTER_FOR = (
layout(binding = 0) buffer Y { T y[]; };
void main() {
#ifdef FAST
  y[0] = T(NEAR + 1);
#else
  y[0] = T(NEAR);
#endif
}
"""
FILES = {
    "src/k.comp": SOURCE,
    "src/near.h": "#include <far.h>\n",
    "src/far.h": "#error angle brackets",
    "inc/far.h": "#define NEAR 2 // ${\n",
    "inc2/far.h": "#define NEAR 3\n",
}
CALL = "glslc -Iinc -DT=float src/k.comp"


def database(project, *commands):
    entries = [{"directory": str(project.root), "command": command} for command in commands]
    project.write({**FILES, "calls.json": json.dumps(entries, indent=1)})
    return "--commands", "calls.json"


def adopt(project, script, *flags, status=0):
    project.write({**FILES, "make.sh": f"set -e\nmkdir -p out\n{script}\n"})
    return project.run("adopt", *flags, "--", "sh", "make.sh", "{glslc}", status=status)


def assert_same_bytes(project, output="generated"):
    assert tree(project.root / output / "spv") == tree(project.root / "out")


@pytest.mark.parametrize(
    "commands",
    [
        [
            f"{CALL} -MD -MF x.d -o out/a.spv",
            "cd src && X=1 glslc -I ../inc2 -DT=int -DFAST -Os --target-env=vulkan1.2 -c k.comp -o../out/b.spv && true",
            f"{CALL} --target-env=vulkan1.1 --target-spv=spv1.2 -O -fpreserve-bindings -fauto-bind-uniforms -o - > out/c.spv",
            f"{CALL} -o - | cat > ../probe; glslc --version > ../version",
            "echo glslc",
        ],
        ["glslangValidator -V -Iinc -DT=uint -S comp own.glsl -o out/a.spv"],
    ],
    ids=["glslc", "glslang"],
)
@pytest.mark.posix
def test_a_database_gives_the_bytes_of_its_calls(project, commands):
    flags = database(project, *commands)
    own = SOURCE.replace(
        '#include "near.h"', "#extension GL_GOOGLE_include_directive : require\n#include <far.h>"
    )
    project.write({"own.glsl": own})
    run(["sh", "-c", "mkdir out\n" + "\n".join(f"({each})" for each in commands)], project.root)
    project.build(*flags)
    assert_same_bytes(project)
    assert project.build(*flags)["compiled"] == 0
    assert "have the bytes" in project.run("adopt", "-o", "new", *flags).stdout
    assert_same_bytes(project, "new/generated")


def test_a_database_is_an_input_like_any_other(project):
    flags = database(project, f"{CALL} -o a.spv")
    project.build(*flags, "--depfile", "deps.d")
    assert "calls.json" in (project.root / "deps.d").read_text()
    database(project, f"{CALL} -DFAST -o a.spv", f"{CALL} -o b.spv")
    assert project.build(*flags)["compiled"] == 1
    assert "inc/far.h:1: error" in project.write({"inc/far.h": "#error x"}).fails(*flags)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (f"{CALL} -x hlsl -o b.spv", "cannot honour the flag -x hlsl"),
        (f"{CALL} -S -o b.spv", "cannot honour the flag -S"),
        (f"{CALL} -mfmt=c -o b.spv", "cannot honour the flag -mfmt=c"),
        (f"{CALL} --target-env=opengl -o b.spv", "cannot honour the target opengl"),
        (f"{CALL} -DFAST -o other/a.spv", "--names path"),
        (f"{CALL} -DFAST -o out/a.spv", "an output of its own"),
        ("glslc gone.comp -o b.spv", "cannot find the source gone.comp"),
        (f"{CALL} -o b.spv".replace(" ", "\N{NO-BREAK SPACE}", 1), "no-break"),
    ],
)
def test_a_call_that_cannot_be_built_is_named_at_its_line(project, second, said):
    stderr = project.fails(*database(project, f"{CALL} -o out/a.spv", second))
    assert said in stderr and "calls.json:7: error" in stderr


@pytest.mark.posix
def test_a_script_becomes_axes_and_exclusions(project):
    script = """
        for t in float int uint double; do for n in 1 2 4; do
          "$1" -Iinc -DT=$t -DN=$n src/k.comp -o out/slow_${t}_$n.spv &
          [ $t$n = int4 ] || glslc -Iinc -O -DT=$t -DN=$n -DFAST src/k.comp -o out/fast_${t}_$n.spv &
          wait
        done; done
    """
    assert "23 of 23 shaders" in adopt(project, script).stdout
    entry = yaml.safe_load((project.root / "params/shaders.yaml").read_text())["k"]
    assert entry["generate_variant_forall"] == {
        "T": ["double", "float", "int", "uint"],
        "N": [1, 2, 4],
    }
    assert [row["NAME"] for row in entry["shader_variants"]] == ["fast", "slow"]
    assert len(entry["exclude"]) == 1
    assert project.build()["diagnostics"] == []
    assert_same_bytes(project)


@pytest.mark.posix
def test_macros_and_values_that_params_would_read_otherwise(project):
    script = f"""
        {CALL} -DNAME=x -DSTAGE=9 -Dexclude=true '-DF(a,b)=max(a, b)' -DV=010 -o out/a.spv
        glslc -Iinc2 -DT=int -DFAST=null -DV=~ src/k.comp -o out/b.spv
        glslc -Iinc2 '-DT=int' -DV=1e-5 --target-env=vulkan1.2 src/k.comp -o out/c.spv
    """
    adopt(project, script, "-o", "elsewhere/deep")
    assert_same_bytes(project, "elsewhere/deep/generated")
    assert "#define NAME x\n" in (project.root / "elsewhere/deep/generated/glsl/a.glsl").read_text()


@pytest.mark.posix
def test_probes_and_failed_calls_are_left_out(project):
    script = f"""
        glslc --version
        printf '#version 450\\n#extension GL_X_y : require\\n' > probe.comp
        glslc probe.comp -o probe.spv || true
        {CALL} -o - | wc -c
        {CALL} -S -o listing.txt
        {CALL} -DNEAR=( -o out/a.spv || {CALL} -o out/a.spv
    """.replace("=(", "='('")
    done = adopt(project, script)
    assert (
        "1 call that failed, of probe.comp" in done.stderr
        and "1 call that wrote no file" in done.stderr
    )
    assert_same_bytes(project)


@pytest.mark.posix
def test_temporary_sources_and_outputs(project):
    script = """
        for t in int float; do
          sed "s/T/$t/g" src/k.comp > src/tmp.comp
          glslc -Iinc src/tmp.comp -o out/made_$t.spv
          glslc -Iinc -DT=$t -DFAST src/k.comp -o tmp.spv && mv tmp.spv out/k_${t}_FAST.spv
        done
        rm src/tmp.comp
    """
    assert "kept copies of 2 temporary sources" in adopt(project, script).stderr
    assert_same_bytes(project)


@pytest.mark.posix
def test_two_outputs_of_one_name_and_text_outputs(project):
    script = f"mkdir out/a out/b; {CALL} -o out/a/k.spv; {CALL} -DFAST -o out/b/k.spv; {CALL} -mfmt=c -o out/k.inc"
    assert "3 of 3" in adopt(project, script).stdout
    assert project.registry().names() == ["a_k", "b_k", "k_inc"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            f"{CALL} -o out/a.spv; glslc src/k.comp -o out/b.spv",
            "exited with status 1, so nothing was written",
        ),
        ("%s -Iinc -DT=int src/k.comp -o out/a.spv", "{glslc}"),
        (f"{CALL} -flimit='MaxLights 1' -o out/a.spv", "cannot honour the flag -flimit"),
    ],
)
@pytest.mark.posix
def test_a_script_that_cannot_be_adopted_leaves_nothing(project, script, said):
    assert said in adopt(project, script.replace("%s", shutil.which("glslc")), status=1).stderr
    assert not (project.root / "shadergen.toml").exists() and not (project.root / "params").exists()


@pytest.mark.posix
def test_adopt_overwrites_nothing(project):
    mine = {"params/shaders.yaml": b"mine", "generated/manifest.json": b"mine"}
    adopt(project.write(mine), f"{CALL} -o out/a.spv")
    before = tree(project.root)
    assert mine.items() <= before.items()
    assert "overwrites nothing" in adopt(project, f"{CALL} -o out/a.spv", status=1).stderr
    assert tree(project.root) == before
