"""Slang as a source language. The oracle is slangc."""

import json
import os
import shutil

import pytest

from support import run, tree, warnings_of

COMPUTE = '[shader("compute")] [numthreads(1, 1, 1)]'
KERNEL = f"""
    import lib.my_gain;
    RWStructuredBuffer<float> y;
    // REGISTER_FOR = ('one', ['float'])
    {COMPUTE} void first() {{ y[0] = gain(); }}
    // REGISTER_FOR = ('two', ['float'])
    {COMPUTE}
    void second() {{ y[1] = gain() + SHIFT; }}
    #if SHIFT > 5
    {COMPUTE} void third() {{ y[2] = 0; }}
    #endif
"""
FILES = {
    "templates/k.slang": KERNEL,
    "inc/lib/my-gain.slang": '#include "two.h"\npublic float gain() { return TWO; }\n',
    "inc/lib/two.h": "#define TWO 2.0\n",
    "shadergen.toml": 'include_dirs = ["inc"]\nmacros = {SHIFT = "1 + 2"}\n',
}
GLSL = "#version 450\nvoid main() {}\n"


def code(project, name):
    return (project.output / "spv" / f"{name}.spv").read_bytes()


def by_slangc(slangc, project, entry, *flags):
    words = ["templates/k.slang", "-Iinc", "-DSHIFT=1 + 2", "-target", "spirv", "-entry", entry]
    run([slangc, *words, *flags, "-o", "oracle.spv"], project.root)
    return (project.root / "oracle.spv").read_bytes()


@pytest.mark.parametrize("how", ["extra", "beside", "script"])
def test_each_entry_point_has_the_bytes_of_slangc(project, slangc, how):
    project.write({**FILES, "bin/slangc": f'#!/bin/sh\nexec {slangc} "$@"\n'})
    named = {"extra": [], "beside": [slangc], "script": ["bin/slangc"]}[how]
    flags = [f"--slang-compiler={each}" for each in named]
    project.build(*flags)
    assert project.registry().table() == {"one": {"float": "k_first"}, "two": {"float": "k_second"}}
    assert project.registry().names() == ["k_first", "k_second"]
    assert code(project, "k_second") == by_slangc(slangc, project, "second")
    project.build(*flags, "-O", "performance", "--target-env", "vulkan1.1")
    expected = by_slangc(slangc, project, "first", "-O2", "-profile", "spirv_1_3")
    assert code(project, "k_first") == expected


def test_a_module_is_an_input_and_so_is_one_that_would_shadow_it(project):
    project.write(FILES).build()
    seen = [code(project, "k_first")]
    for name, text in [
        ("inc/lib/two.h", "#define TWO 3.0\n"),
        ("templates/lib/my_gain.slang", "public float gain() { return 4; }\n"),
        ("templates/lib/my_gain.slangt", "{% set g = 5 %}public float gain() { return $g; }\n"),
    ]:
        assert project.write({name: text}).build()["compiled"]
        seen.append(code(project, "k_first"))
    assert len(set(seen)) == 4 and project.build()["compiled"] == 0


def test_errors_are_at_the_author_s_line(project):
    module = "$for n in range(3):\n  static int a$n = 0;\npublic float gain() { return oops; }\n"
    said = project.write({**FILES, "inc/lib/my-gain.slang": module}).fails()
    assert (
        "my-gain.slang:3: error: undefined identifier 'oops'" in said and said.count("error:") == 1
    )
    assert "my-gain.slang:1" in project.write({"inc/lib/my-gain.slang": "${nope}\n"}).fails()
    os.remove(project.root / "inc/lib/my-gain.slang")
    said = project.fails()
    assert "k.slang:1: error" in said and "shadergen-" not in said
    project.write({"templates/k.slang": "void f() {}\n", "params/k.yaml": "k: {macros: true}"})
    assert "no entry point" in project.fails()


def test_the_interface_has_the_author_s_names_and_agrees_with_slang_s_own(project, slangc):
    source = f"""
        struct Light {{ float3 at; float gains[2]; }};
        struct Scene {{ uint n; float4x4 view; Light lights[3]; }};
        ConstantBuffer<Scene> scene;
        RWStructuredBuffer<Light> y;
        [vk::constant_id(4)] const int K = 3;
        {COMPUTE} void first(uniform int at) {{ y[at] = scene.lights[K]; }}
    """
    project.write({"templates/k.slang": source}).build()
    by_slangc(slangc, project, "first", "-reflection-json", "r.json")
    theirs = {p["name"]: p for p in json.loads((project.root / "r.json").read_text())["parameters"]}
    info = project.registry().shader("k")
    scene, y = info.bindings
    assert [b.binding for b in (scene, y)] == [
        theirs[n]["binding"]["index"] for n in ("scene", "y")
    ]
    fields = theirs["scene"]["type"]["elementType"]["fields"]
    assert [(m.name, m.offset) for m in scene.members] == [
        (each["name"], each["binding"]["offset"]) for each in fields
    ]
    lights = scene.members[2]
    assert (scene.block, lights.type, lights.array) == ("Scene", "Light", (3,))
    assert (lights.members[1].type, lights.members[1].array) == ("float", (2,))
    assert (y.members[0].name, y.members[0].type, info.language) == ("y", "Light", "slang")
    assert [m.name for m in (*info.push_constants, *info.spec_constants)] == ["at", "K"]


def test_languages_share_a_registry_only_if_asked(project):
    project.write({**FILES, "templates/g.comp": GLSL}).build()
    assert project.registry().names() == ["g"]
    project.build("--language", "glsl", "--language", "slang")
    assert {"glsl/g.glsl", "slang/k_first.slang", "spv/k_first.spv"} <= tree(project.output).keys()
    assert "void first()" in project.run("show", "k_first").stdout
    project.build("--target", "wgsl")
    assert "fn first" in project.registry().shader("k_first").source
    assert not any(name.startswith(("glsl/", "spv/")) for name in tree(project.output))
    assert "GLSL cannot be built for WGSL" in project.fails("--language=glsl", "--target=wgsl")


def test_debug_information_is_the_same_in_every_checkout(project, tmp_path):
    project.write(FILES).build("-g")
    first = code(project, "k_first")
    assert b"inc/lib/my-gain.slang" in first and os.fsencode(tmp_path) not in first
    run(["spirv-val", project.output / "spv/k_first.spv"])
    shutil.rmtree(project.cache)
    project.build("-g")
    assert code(project, "k_first") == first


def test_a_remote_cache_serves_it(project, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote")
    assert project.write(FILES).build(*remote)["compiled"] == 2
    shutil.rmtree(project.cache)
    assert project.build(*remote)["compiled"] == 0


def test_a_crash_costs_one_shader_and_is_not_remembered(project, slangc):
    crash = 'case "$*" in *second*) [ -e "$0.ok" ] || kill -SEGV $$;; esac'
    project.write({**FILES, "bin/slangc": f'#!/bin/sh\n{crash}\nexec {slangc} "$@"\n'})
    said = project.fails("--slang-compiler=bin/slangc")
    assert "crashed" in said and said.count("error:") == 1
    assert (
        project.write({"bin/slangc.ok": ""}).build("--slang-compiler=bin/slangc")["compiled"] == 1
    )


def test_a_hang_of_the_library_costs_one_shader(project):
    doubling = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
    endless = f"#define A0\n{doubling}{COMPUTE} void f() {{ A40 }}\n"
    project.write({"templates/a.slang": endless, "templates/b.slang": f"{COMPUTE} void f() {{}}\n"})
    said = project.write({"shadergen.toml": "jobs = 1\nlimits.compile_seconds = 3\n"}).fails()
    assert (
        "a.slang:1: error: Slang's compiler failed: it hung" in said and said.count("error:") == 1
    )


def test_calls_of_slangc_are_recorded_built_and_adopted(project, slangc):
    script = "for e in first second; do slangc templates/k.slang -I inc -D 'SHIFT=1 + 2' "
    script += "-profile spirv_1_4 -target spirv -entry $e -stage compute -o $e.spv; done"
    project.write({**FILES, "shadergen.toml": 'sources = ["params"]', "params/.keep": ""})
    env = {"PATH": f"{slangc.parent}{os.pathsep}{os.environ['PATH']}"}
    project.run("wrap", "--record", "calls.json", "--", "sh", "-c", script, env=env, input="")
    assert not warnings_of(project.build("--commands", "calls.json"))
    assert code(project, "second") == (project.root / "second.spv").read_bytes()
    project.run("adopt", "-o", "adopted", "--", "sh", "-c", script, env=env, input="")
    made = project.root / "adopted/generated/spv/first.spv"
    assert made.read_bytes() == (project.root / "first.spv").read_bytes()


def test_no_entry_point_is_overlooked(project):
    source = f"""
        #ifndef W
        #define W 2
        #endif
        #define THREADS(n) [numthreads(n, 1, 1)]
        #define BODY "body.slangh"
        #include BODY
        namespace a.b {{ {COMPUTE} void f() {{}} }}
        [shader("compute")] THREADS(4) void g(uint3 at : SV_DispatchThreadID) {{}}
        [shader("compute"), numthreads(1 << W, 1, 1)] void h() {{}}
        [shader("fragment")] vector<float, 4> i() : SV_Target {{ return 0; }}
    """
    files = {
        "templates/k.slang": source,
        "templates/body.slangh": "",
        "templates/whole.slangh": f"{COMPUTE} void f() {{}}",
    }
    project.write({**files, "templates/thin.slang": '#include "whole.slangh"'}).build()
    assert project.registry().names() == ["k_a_b_f", "k_g", "k_h", "k_i", "thin"]


def test_flags_hide_no_input_and_leave_no_trace_of_the_copies(project):
    assert "include_dirs" in project.write({**FILES, "params/k.yaml": "k: {flags: [-Ix]}"}).fails()
    project.write({"params/k.yaml": "k: {flags: [-g2]}"}).build()
    shutil.rmtree(project.cache)
    project.run("build", "--check")
