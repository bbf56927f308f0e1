"""Runs the shaders of a generated package. Takes the output folder."""

import sys

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device, Sampler

sys.path.insert(0, sys.argv[1])
import kernels

x = np.arange(6, dtype=np.float32).reshape(2, 3)
with Device(validation=True, staging=True, cache_dir="pipelines", without=["shaderInt64"]) as device:
    assert device.name == device.profile.name and "shaderInt64" not in device.profile.features
    lib = shadergen.load(kernels, device=device)
    assert sorted(lib.ops) == ["scale", "scale_backward", "twice"] and "scale" in lib
    lib.prepare()
    lib.twice.prepare(x=(2, None), shape=(-1,))
    assert device.pipelines_created > 0

    assert lib.scale(x).tolist() == (2 * x).tolist()
    assert lib["scale"](x=x.astype(np.float16), factor=3).dtype == np.float16
    assert lib.twice(x, (3, -1), axis=1, flip=True).tolist() == (-4 * x).reshape(3, 2).tolist()
    assert lib.scale.infer(x=(None, 8)) == {"y": (None, 8)}
    assert (lib.scale.flops(x=(4, 8)), lib.scale.flops(x=(None, 8))) == (32, None)
    chained = lib.scale(lib.scale(lib.device.array(x, dtype=np.float32), 5.0))
    assert (chained.shape, chained.dtype) == ((2, 3), np.float32) and device.bytes_allocated > 0
    assert chained.numpy().tolist() == (10 * x).tolist()

    lib.registry.set_override("scale", "scale_wide_float")
    assert lib.scale(x).tolist() == (2 * x).tolist()
    lib.registry.clear_override("scale")
    with pytest.raises(TypeError):
        lib.scale(x.astype(np.int32))
    with pytest.raises(ValueError, match="A <= 100"):
        lib.twice(np.zeros(101, np.float32), (-1,))

    y = np.zeros(8, np.float32)
    lib.run("fill_2x2", [y, {"range": [0, 1], "steps": [0, 20]}], 8, constants={"BIAS": 300})
    assert y.tolist() == [321] * 8
    lib.run("scale_float", {0: y, (0, 1): y + 1}, 8, local_size=(2,), constants={"count": 8, "factor": 2})
    assert y.tolist() == [644] * 8
    texels = np.ones((3, 5, 4), np.float32)
    source, target = device.image(texels), device.image(0 * texels, format="rgba32f")
    sampler = Sampler(filter="nearest", address="repeat")
    lib.run("brighten", {"target": target, "source": (source, sampler)}, (5, 3))
    assert (target.numpy() == 2).all()
    lib.close()
assert device.validation_messages == []

with pytest.raises(shadergen.DeviceError):
    shadergen.load(kernels, device="no such device")
print("ok")
