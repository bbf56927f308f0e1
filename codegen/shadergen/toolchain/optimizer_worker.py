"""`optimizer_worker.py LIBRARY` optimizes SPIR-V as glslc does, through SPIRV-Tools' C interface.

A request is a line `TARGET SIZE PASS...` and then SIZE bytes of SPIR-V. An answer is a line `SIZE`
and then as many bytes, which are none after a failure. It imports nothing of shadergen's, so that
it starts in a few milliseconds.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p


class _Binary(ctypes.Structure):
    _fields_ = (("code", c_void_p), ("words", c_size_t))


class _Optimizer:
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

    def run(self, target: int, passes: list[bytes], spirv: bytes) -> bytes:
        tools = self._tools
        optimizer = c_void_p(tools.spvOptimizerCreate(c_int(target)))
        try:
            for flag in passes:
                if not tools.spvOptimizerRegisterPassFromFlag(optimizer, c_char_p(flag)):
                    return b""
            result, words = POINTER(_Binary)(), c_size_t(len(spirv) // 4)
            if tools.spvOptimizerRun(optimizer, spirv, words, byref(result), self._options):
                return b""
            optimized = ctypes.string_at(result.contents.code, result.contents.words * 4)
            tools.spvBinaryDestroy(result)
            return optimized
        finally:
            tools.spvOptimizerDestroy(optimizer)


def _serve(library: str) -> None:
    optimizer = _Optimizer(library)
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while line := requests.readline():
        target, size, *passes = line.split()
        optimized = optimizer.run(int(target), passes, requests.read(int(size)))
        answers.write(b"%d\n%b" % (len(optimized), optimized))
        answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
