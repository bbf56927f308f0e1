"""Optimizes plain SPIR-V as glslc does, through SPIRV-Tools' C interface: no second parse."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_bool, c_size_t, c_void_p

from shadergen.model.jobs import Flags

# The values of `spv_target_env`.
_TARGETS = {"vulkan1.0": 1, "vulkan1.1": 18, "vulkan1.2": 23, "vulkan1.3": 25, "vulkan1.4": 26}
_LEVELS = {"performance": b"-O", "size": b"-Os"}


class _Binary(ctypes.Structure):
    _fields_ = (("code", c_void_p), ("words", c_size_t))


class Optimizer:
    def __init__(self, path: str) -> None:
        self._tools = tools = ctypes.CDLL(path)
        tools.spvOptimizerCreate.restype = c_void_p
        tools.spvOptimizerOptionsCreate.restype = c_void_p
        tools.spvValidatorOptionsCreate.restype = c_void_p
        tools.spvOptimizerRegisterPassFromFlag.restype = c_bool

        # glslc validates first, by these relaxed rules.
        rules = c_void_p(tools.spvValidatorOptionsCreate())
        tools.spvValidatorOptionsSetSkipBlockLayout(rules, c_bool(True))
        tools.spvValidatorOptionsSetRelaxLogicalPointer(rules, c_bool(True))
        tools.spvValidatorOptionsSetBeforeHlslLegalization(rules, c_bool(True))
        tools.spvValidatorOptionsSetFriendlyNames(rules, c_bool(False))
        self._options = c_void_p(tools.spvOptimizerOptionsCreate())
        tools.spvOptimizerOptionsSetValidatorOptions(self._options, rules)
        tools.spvOptimizerOptionsSetRunValidator(self._options, c_bool(True))

    def run(self, spirv: bytes, flags: Flags) -> bytes | None:
        tools = self._tools
        optimizer = c_void_p(tools.spvOptimizerCreate(_TARGETS[flags.target_env]))
        try:
            for flag in [*[b"--strip-debug"] * (not flags.debug), _LEVELS[flags.optimize]]:
                if not tools.spvOptimizerRegisterPassFromFlag(optimizer, flag):
                    return None
            result, words = POINTER(_Binary)(), c_size_t(len(spirv) // 4)
            if tools.spvOptimizerRun(optimizer, spirv, words, byref(result), self._options):
                return None
            optimized = ctypes.string_at(result.contents.code, result.contents.words * 4)
            tools.spvBinaryDestroy(result)
            return optimized
        finally:
            tools.spvOptimizerDestroy(optimizer)
