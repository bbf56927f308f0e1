"""The language extensions that a WGSL shader uses without `requires`."""

import json
import sys
from pathlib import Path

import pytest

from shadergen.wgsl.reflect import reflect

STORAGE = "readonly_and_readwrite_storage_textures"
PARAMETERS, ACCESS = "unrestricted_pointer_parameters", "pointer_composite_access"
LAYOUT, LET = "uniform_buffer_standard_layout", "texture_and_sampler_let"
BOUND = "@group(0) @binding(0) var"
TAKES = "fn take(p: ptr<function, f32>) {} "
PAIR = "struct Pair { a: f32, b: f32 } "


def main(body="", parameters=""):
    return f" @compute @workgroup_size(1) fn main({parameters}) {{ {body} }}"


CASES = [
    (BOUND + " t: texture_storage_2d<r32float, read>;", STORAGE),
    ("alias T = texture_storage_2d<r32float, read_write>; fn f(t: T) {}", STORAGE),
    (main("textureBarrier();"), STORAGE),
    (BOUND + " t: texture_storage_2d<bgra8unorm, write>;", ""),
    (BOUND + " t: texture_storage_2d<rg16float, write>;", "texture_formats_tier1"),
    (main("_ = dot4U8Packed(1u, 2u);"), "packed_4x8_integer_dot_product"),
    ("const c = unpack4xI8(1u);", "packed_4x8_integer_dot_product"),
    ("fn pack4xU8(v: u32) -> u32 { return v; }" + main("_ = pack4xU8(1u);"), ""),
    (main("_ = pack4x8unorm(vec4f());"), ""),
    (main("", "@builtin(global_invocation_index) i: u32"), "linear_indexing"),
    ("struct I { @builtin(workgroup_index) i: u32 }" + main("", "i: I"), "linear_indexing"),
    (main("", "@builtin(local_invocation_index) workgroup_index: u32"), ""),
    ("enable subgroups;" + main("", "@builtin(num_subgroups) n: u32"), "subgroup_id"),
    ("enable subgroups;" + main("", "@builtin(subgroup_size) n: u32"), ""),
    ("@fragment fn f() -> @builtin(frag_depth, less) f32 { return 0; }", "fragment_depth"),
    ("@fragment fn f() -> @builtin(frag_depth) f32 { return 0; }", ""),
    ("var<immediate> n: u32;", "immediate_address_space"),
    ("fn f(p: ptr<storage, f32>) {}", PARAMETERS),
    ("alias P = ptr<workgroup, f32>; alias Q = P; fn f(p: Q) {}", PARAMETERS),
    ("fn f(p: ptr<private, f32>) {}", ""),
    (TAKES + main("var a: array<f32, 2>; take(&a[1]);"), PARAMETERS),
    (TAKES + PAIR + main("var s: Pair; let p = &(s.b); let q = p; take(&*q);"), PARAMETERS),
    (TAKES + main("var a: f32; let p = &a; take(p); take(&(*p));"), ""),
    ("fn f(x: f32) {}" + main("var a: array<f32, 2>; let p = &a[0]; f(*p); f(a[1]);"), ""),
    ("var<workgroup> a: array<atomic<u32>, 2>;" + main("atomicStore(&a[1], 1u);"), ""),
    (PAIR + "fn f(p: ptr<function, Pair>) -> f32 { return p.a; }", ACCESS),
    (main("var a: array<f32, 2>; let p = &a; p[0] = 1;"), ACCESS),
    (main("var v: vec2f; (&v).x += 1;"), ACCESS),
    (main("var v: vec2f; let p = &v; (*p).x = (*p)[1]; let w = *p; _ = w.x;"), ""),
    (main("var v: vec2f; let p = &v; { let p = *p; _ = p.x; }"), ""),
    (BOUND + "<uniform> u: array<f32, 4>;", LAYOUT),
    (PAIR + "struct U { p: Pair, x: f32 }" + BOUND + "<uniform> u: U;", LAYOUT),
    (PAIR + "struct U { x: f32, p: Pair }" + BOUND + "<uniform> u: array<U, 1>;", LAYOUT),
    (PAIR + "struct U { p: Pair, @align(16) q: Pair }" + BOUND + "<uniform> u: U;", ""),
    (BOUND + "<uniform> u: array<mat2x2f, 4>;", ""),
    (BOUND + "<storage> u: array<f32, 4>;", ""),
    (BOUND + " s: sampler;" + main("let t = s;"), LET),
    ("fn f(t: texture_2d<f32>) { let u = (t); }", LET),
    (BOUND + " s: sampler;" + main("let s = 1; let t = s;"), ""),
    (BOUND + "<uniform> u: buffer<8>;", "buffer_view"),
    (BOUND + "<storage> b: buffer;" + main("_ = *bufferView<u32>(&b, 0);"), "buffer_view"),
    ("struct buffer { x: f32 }" + BOUND + "<storage> b: buffer;", ""),
    (main("var v: vec3f; v.zx = vec2f();"), "swizzle_assignment"),
    ("struct S { xy: f32 }" + main("var s: S; s.xy = 1; var v: vec3f; v.x = v.zy.x;"), ""),
]


@pytest.mark.windows
@pytest.mark.parametrize(("source", "needed"), CASES)
def test_a_used_extension_is_required(source, needed):
    assert json.loads(reflect(source))["required_extensions"] == needed.split()


def test_dawn_takes_each_case_and_knows_each_name(project, dawn):
    for number, (source, needed) in enumerate(CASES):
        directive = f"requires {needed};\n" if needed else ""
        entry = "" if "fn main" in source else main()
        project.write({f"templates/case{number}.wgsl": directive + source + entry})
    assert project.build("--validate", "require", env=dawn)["diagnostics"] == []


@pytest.mark.skipif(sys.version_info < (3, 11), reason="wgpu needs Python 3.11")
def test_what_wgpu_rejects_lists_a_requirement(project):
    # It crashes on a pointer to a part of a variable.
    cases = [case for case in CASES if not (case[0].startswith(TAKES) and case[1])]
    for number, (source, _) in enumerate(cases):
        project.write(
            {f"templates/{number}.wgsl": source + ("" if "fn main" in source else main())}
        )
    found = json.loads(project.run("build", "--json", status=1).stdout)["diagnostics"]
    rejected = {cases[int(Path(each["path"]).stem)][1] for each in found if each["path"]}
    assert "" not in rejected and {"linear_indexing", PARAMETERS, LAYOUT} <= rejected


@pytest.mark.windows
def test_a_device_without_the_extension_gets_another_shader(project):
    project.write({"templates/k.wgsl": main("", "@builtin(workgroup_index) i: u32")})
    project.write({"templates/plain.wgsl": main()})
    keys = "k: {shader_variants: [{NAME: k, REGISTER_FOR: [op, [fast]]}]}\n"
    keys += "plain: {shader_variants: [{NAME: plain, REGISTER_FOR: [op, [catchall]]}]}"
    project.write({"params/k.yaml": keys}).build("--validate", "off")
    module = project.module()
    for extensions, winner in ((["linear_indexing"], "k"), (["subgroup_id"], "plain")):
        device = module.DeviceProfile(extensions=extensions)
        assert module.registry.lookup("op", "fast", device=device).name == winner
