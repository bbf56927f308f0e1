"""lavapipe cuts long loops short: a call gives the right sum, or is refused."""

import numpy as np
import pytest

import shadergen
from shadergen.runtime.vulkan.loop_probe import add_probe
from support import run


def assert_right_or_refused(device, call, expected):
    if device.name.startswith("llvmpipe"):
        with pytest.raises(shadergen.DeviceError, match="loops after 65,535 passes"):
            call()
    else:
        assert call().item() == expected


@pytest.mark.parametrize(
    ("name", "fits", "too_long"),
    [
        ("linear", (65_000,), (70_000,)),
        ("conv2d", (8192, 1, 1), (16_384, 1, 1)),
        ("conv2d", (512, 7, 7), (1024, 7, 7)),
        ("conv2d_pw", (65_000, 1, 1), (70_000, 1, 1)),
        ("conv2d_winograd", (65_000, 3, 3), (70_000, 3, 3)),
    ],
)
def test_long_sums_of_the_library(lib, name, fits, too_long):
    def total(shape):
        ones = np.ones((1, *shape), np.float32)
        return lib[name](ones, ones, np.float32([0]))

    assert_right_or_refused(lib.device, lambda: total(too_long), np.prod(too_long))
    assert total(fits).item() == np.prod(fits)


COUNT = """
    #version 450
    layout(local_size_x = 4) in;
    layout(set = 1, binding = 0) buffer Y { int y[]; };
    layout(push_constant) uniform Push { int passes; };
    void main() {
      barrier();
      if (gl_GlobalInvocationID.x != 9) return;
      for (int i = 0; i < passes; ++i) atomicAdd(y[0], 1);
    }
"""


@pytest.mark.parametrize(
    "options",
    [
        {"target_env": "vulkan1.0"},
        {"target_env": "vulkan1.1", "optimize": "performance"},
        {"target_env": "vulkan1.3", "debug": True},
    ],
    ids=["oldest", "optimized", "debug"],
)
def test_any_shader_is_checked_in_chunks_too(load, tmp_path, options):
    lib = load({"templates/count.glsl": COUNT}, **options)

    def count(passes):
        y = np.zeros(1, np.int32)
        lib.run("count", [y], 16, constants={"passes": passes})
        return y

    for most in (4, 1):
        lib.device.backend.encoder.most_groups = (most, 1, 1)
        assert_right_or_refused(lib.device, lambda: count(70_000), 70_000)
        assert count(60_000) == 60_000
    probed = add_probe(lib.registry.shader("count").spirv, (0, 0), (4, 1, 1))
    (tmp_path / "probed.spv").write_bytes(probed)
    run(["spirv-val", "--target-env", options["target_env"], tmp_path / "probed.spv"])


COLLATZ = """
    #version 450
    layout(local_size_x_id = 0, local_size_y_id = 1) in;
    layout(binding = 0) buffer Y { uint y[]; };
    void main() {
      const uint i = gl_LocalInvocationIndex;
      uint steps = 0;
      for (uint n = y[i]; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
      y[i] = steps;
    }
"""


def test_a_loop_that_never_ends_for_zero_is_not_refused_for_spare_lanes(load):
    lib = load({"templates/collatz.glsl": COLLATZ})
    for size in [(1, 1), (3, 1), (4, 4), (8, 2), (20, 1), (64, 1)]:
        y = np.full(size, 27, np.uint32)
        lib.run("collatz", [y], size, size)
        assert (y == 111).all()
