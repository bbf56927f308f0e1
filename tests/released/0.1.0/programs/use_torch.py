"""Differentiates an op of a generated package. Takes the output folder."""

import sys

import torch

import shadergen
import shadergen.torch

sys.path.insert(0, sys.argv[1])
import kernels

shadergen.torch.register(shadergen.load(kernels), "kernels")
x = torch.tensor([1.0, 2.0], requires_grad=True)
torch.ops.kernels.scale(x, 3.0).sum().backward()
assert x.grad.tolist() == [3, 3]
print("ok")
