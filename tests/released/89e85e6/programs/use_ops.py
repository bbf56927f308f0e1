"""Runs the shaders of a generated package. Takes the output folder."""

import sys

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device

sys.path.insert(0, sys.argv[1])
import kernels

x = np.arange(9, dtype=np.float32)
with Device(check=True, without=["VK_KHR_shader_clock"]) as device:
    assert "VK_KHR_shader_clock" not in device.profile.extensions
    lib = shadergen.load(kernels, device=device)
    wide = lib.scale.using("scale_wide_float")
    assert wide(x, 3).tolist() == (3 * x).tolist()
    assert isinstance(wide.time(x), float)
    with pytest.raises(ValueError, match="N != 5"):
        wide(x[:5])
    with pytest.raises(LookupError):
        lib.scale.using("scale_narrow")
    with pytest.raises(shadergen.KernelFault, match="out of bounds"):
        lib.run("scale_float", [x[:4].copy(), x], 9, local_size=(1,), constants={"count": 9, "factor": 2})
assert issubclass(shadergen.KernelFault, shadergen.DeviceError)
print("ok")
