"""Runs the library on lavapipe and in the simulator, and lists the shaders whose results agree."""

import importlib
import json
import sys

import numpy as np

import shadergen
from shadergen.runtime.device import Device
from shadergen.testing.lineups import shaders_of

SHAPES = {
    "matmul": [(7, 19), (19, 33)],
    "linear": [(2, 3, 21), (35, 21), (35,)],
    "conv2d": [(2, 3, 6, 7), (5, 3, 3, 2), (5,)],
    "conv2d_pw": [(1, 3, 5, 7), (5, 3, 1, 1), (5,)],
    "conv2d_winograd": [(2, 3, 7, 6), (5, 3, 3, 3), (5,)],
}

sys.path.insert(0, sys.argv[1])
module = importlib.import_module("shader_registry")
real = shadergen.load(module, device="llvmpipe")
size = real.device.backend.subgroup_sizes.default
simulated = shadergen.load(module, device=Device("simulator", subgroup_size=size))
ops = {name: each.definition for name, each in real.ops.items()}
rng, agreed = np.random.default_rng(0), set()
for name, op in ops.items():
    for typing in op.typings():
        dtype, tolerance = ("f4", 1e-5) if typing["T"] == "float" else ("f2", 2e-3)
        shapes = SHAPES.get(name, [(3, 70)] * len(op.inputs))
        inputs = [rng.standard_normal(shape).astype(dtype) for shape in shapes]
        attrs = {"shape": (-1, 7)} if name == "reshape" else {}
        for lineup in shaders_of(real.registry, None, ops, op, typing).lineups():
            names = [shader.name for shader in lineup]
            results = [lib[name].using(*names)(*inputs, **attrs) for lib in (real, simulated)]
            if np.allclose(*results, rtol=tolerance, atol=tolerance):
                agreed.update(names)
print(json.dumps([size, sorted(agreed)]))
