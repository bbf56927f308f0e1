"""The low-level call."""

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Sampler
from shadergen.runtime.vulkan.chunks import patch
from support import Project, run

WHERE = """
    #version 450
    layout(local_size_x = 2, local_size_y_id = 4) in;
    layout(binding = 0) writeonly buffer Out { uvec4 seen[]; };
    void main() {
      const uvec3 at = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
      const uint i = 2 * ((at.z * size.y + at.y) * size.x + gl_GlobalInvocationID.x);
      seen[i] = uvec4(gl_WorkGroupID, gl_WorkGroupID[at.x % 3]);
      seen[i + 1] = uvec4(gl_NumWorkGroups.x, gl_NumWorkGroups.yz, gl_GlobalInvocationID.y);
    }
"""
SHADERS = {
    "templates/where.glsl": WHERE,
    "templates/affine.glsl": """
        #version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const float scale = 1.0;
        layout(binding = 0) writeonly buffer Out { float y[]; };
        layout(binding = 1) readonly buffer In { float x[]; } parts[2];
        layout(set = 2, binding = 3) uniform Shift { vec3 shift; };
        layout(push_constant) uniform Push { uint count; };
        void main() {
          const uint i = gl_GlobalInvocationID.x;
          if (i < count) y[i] = (parts[0].x[i] + parts[1].x[i]) * scale + shift.z;
        }
    """,
    "templates/volume.glsl": """
        #version 450
        layout(binding = 0, rgba16f) writeonly uniform image3D target;
        layout(binding = 1) uniform sampler3D source;
        void main() {
          const ivec3 at = ivec3(gl_GlobalInvocationID);
          imageStore(target, at, texelFetch(source, at, 0).wzyx + vec4(at, 0));
        }
    """,
    "templates/shift.glsl": """
        #version 450
        layout(binding = 0, r32f) writeonly uniform image2D target;
        layout(binding = 1) uniform sampler2D source;
        layout(push_constant) uniform Push { float by; };
        void main() {
          const vec2 at = vec2(gl_GlobalInvocationID.xy) + vec2(0.5 + by, 0.5);
          const vec4 texel = textureLod(source, at / textureSize(source, 0), 0);
          imageStore(target, ivec2(gl_GlobalInvocationID.xy), texel);
        }
    """,
    "templates/separate.glsl": """
        #version 450
        layout(binding = 0, r32i) uniform iimage2D target;
        layout(binding = 1) uniform texture2D source;
        layout(binding = 2) uniform sampler how;
        void main() {
          const float texel = textureLod(sampler2D(source, how), vec2(0.5), 0).g;
          imageStore(target, ivec2(0), imageLoad(target, ivec2(0)) + int(round(texel * 100)));
        }
    """,
    "templates/nothing.glsl": "#version 450\nvoid main() {}\n",
    "templates/paint.frag": "#version 450\nvoid main() {}\n",
}


@pytest.fixture(scope="module")
def built(toolchain, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("shaders")
    project = Project(scratch / "project", scratch / "cache").write(SHADERS)
    project.build()
    return project


@pytest.fixture(params=[False, True], ids=["mapped", "staged"])
def shaders(built, open_device, request):
    return shadergen.load(built.module(), device=open_device(staging=request.param))


def test_buffers_and_every_kind_of_constant(shaders, normal):
    a, b = normal(37), normal(37)
    constants = {"count": 37, "scale": 2.0}
    block = np.float32([0, 0, 5])
    for resources, extra in [
        ({"parts": [a, b]}, {"shift": (0, 0, 5)}),
        ({1: [a, shaders.device.array(b)], "Shift": {"shift": (0, 0, 5)}}, {}),
        ({(0, 1): [a, b], (2, 3): block.tobytes()}, {}),
    ]:
        y = np.zeros(74, np.float32)
        shaders.run("affine", {"y": y[::2], **resources}, 37, 16, {**constants, **extra})
        np.testing.assert_allclose(y[::2], (a + b) * 2 + 5, rtol=1e-6)
        assert not y[1::2].any()
    resident = shaders.device.array(y[:37])
    shaders.run("affine", [resident, [a, b], block], 37, constants={"count": 37})
    np.testing.assert_allclose(resident.numpy(), a + b + 5, rtol=1e-6)
    assert shaders.device.pipelines_created == 2
    shaders.run("nothing", [], 1)
    assert shaders.device.pipelines_created == 3


def test_3d_images(shaders, rng):
    texels = rng.integers(-50, 50, (2, 3, 5, 4)).astype(np.float32)
    target = shaders.device.image(np.zeros_like(texels, np.float16))
    shaders.run("volume", [target, shaders.device.image(texels)], (5, 3, 2))
    z, y, x = np.indices((2, 3, 5))
    expected = texels[..., ::-1] + np.stack([x, y, z, 0 * x], -1)
    np.testing.assert_array_equal(target.numpy(), expected)


def test_2d_images_and_samplers(shaders):
    source = shaders.device.image(np.float16([[[2], [4], [8], [16]]]))
    target = shaders.device.image(np.zeros((1, 4, 1), np.float32))
    for sampler, by, expected in [
        (Sampler(), 1, [4, 8, 16, 16]),
        (Sampler(address="repeat"), 1, [4, 8, 16, 2]),
        (Sampler(address="mirrored_repeat"), 2, [8, 16, 16, 8]),
        (Sampler(address="clamp_to_border"), 1, [4, 8, 16, 0]),
        (Sampler("linear"), 0.5, [3, 6, 12, 16]),
    ]:
        shaders.run("shift", [target, (source, sampler)], 4, constants={"by": by})
        assert target.numpy().ravel().tolist() == expected


def test_integer_and_normalized_images_and_a_separate_sampler(shaders):
    target = shaders.device.image(np.int32([[[7]]]))
    source = shaders.device.image(np.uint8([[[0, 51, 0, 0]]]), "rgba8")
    shaders.run("separate", {"target": target, "source": source, "how": Sampler()}, 1)
    assert target.numpy().item() == 27


def test_wrong_resources_are_refused(shaders):
    device, x = shaders.device, np.zeros(4, np.float32)
    flat, deep = device.image(x.reshape(1, 4, 1)), device.image(x.reshape(1, 1, 1, 4))
    frozen, fed = np.broadcast_to(x, 4), {"count": 1}
    for call, kind, message in [
        (("affine", {"yy": x}, 1), TypeError, "no binding 'yy'; did you mean 'y'"),
        (("affine", {"y": x, 0: x}, 1), TypeError, "given twice"),
        (("affine", [x], 1), TypeError, "nothing is given"),
        (("affine", [x, x], 1), TypeError, "a list of 2"),
        (("affine", [x, [x, x]], 1), TypeError, "missing 'shift'"),
        (("affine", [x, [x, x], x], 1), TypeError, "missing 'count'"),
        (("affine", [x, [x, x], x[:2]], 1, 1, fed), ValueError, "has 12 bytes, got 8"),
        (("affine", [frozen, [x, x], x], 1, 1, fed), ValueError, "read-only"),
        (("affine", [x, [x, x], x], 1, 0, fed), ValueError, "workgroup cannot have the size"),
        (("affine", [], 1, 1, {"cuont": 1}), TypeError, "did you mean 'count'"),
        (("affine", [flat], 1), TypeError, "expected an array"),
        (("where", [x], (1, 1, 1, 1)), ValueError, "one to three sizes"),
        (("where", [x], 2**33), ValueError, "over 32 bits"),
        (("where", [x], 1, 64), ValueError, "fixes its workgroup size"),
        (("volume", [flat, deep], 1), ValueError, "expected a 3D image"),
        (("volume", [deep, deep], 1), TypeError, "expected an image of rgba16f, got rgba32f"),
        (("shift", [flat, x], 1), TypeError, "expected an image"),
        (("shift", [flat, (flat, Sampler("cubic"))], 1), ValueError, "nearest, linear"),
        (("paint_frag", [], 1), ValueError, "fragment shader"),
    ]:
        with pytest.raises(kind, match=message):
            shaders.run(*call)
    with pytest.raises(ValueError, match="1, 2 or 4 channels"):
        device.image(np.zeros((2, 2, 3), np.float32))
    with pytest.raises(TypeError, match="float64"):
        device.image(np.zeros((2, 2, 4)))
    assert device.pipelines_created == 0


def assert_each_invocation_knows_its_place(lib, groups, height):
    size = (2 * groups[0], height * groups[1], groups[2])
    seen = np.zeros((*size[::-1], 8), np.uint32)
    lib.run("where", [seen], size, (2, height))
    z, y, x = np.indices(size[::-1])
    group = [x // 2, y // height, z]
    expected = np.broadcast_arrays(*group, np.choose(x % 3, group), *groups, y)
    np.testing.assert_array_equal(seen, np.stack(expected, -1))


@pytest.mark.parametrize(
    "options",
    [{}, {"optimize": "performance"}, {"debug": True, "target_env": "vulkan1.3"}],
    ids=["plain", "optimized", "debug"],
)
def test_a_dispatch_is_cut_into_chunks_on_every_axis(load, tmp_path, options):
    lib = load({"templates/where.glsl": WHERE}, **options)
    lib.device.backend.encoder.most_groups = (3, 2, 2)
    assert_each_invocation_knows_its_place(lib, (7, 3, 4), height=3)
    assert lib.device.pipelines_created == 3 * 2 * 2
    (tmp_path / "patched.spv").write_bytes(patch(lib.registry.shader("where").spirv, 5).spirv)
    run(["spirv-val", "--target-env", "vulkan1.3", tmp_path / "patched.spv"])


def test_a_dispatch_beyond_the_real_limit(built, device):
    lib = shadergen.load(built.module(), device=device)
    assert_each_invocation_knows_its_place(
        lib, (1, device.limits.maxComputeWorkGroupCount[1] + 5, 1), height=1
    )
