"""SPIR-V as text, by `spirv-dis`."""

from __future__ import annotations

import os
import shutil

from shadergen.diagnostics import fault
from shadergen.toolchain import pinned
from shadergen.workers.programs import Scratch


def disassemble(spirv: bytes) -> str:
    program = shutil.which("spirv-dis") or shutil.which(pinned.program("spirv-dis"))
    if program is None:
        hint = "install spirv-tools, or build once with --compiler pinned, which brings it"
        raise fault("disassembling needs spirv-dis", hint=hint)
    with Scratch() as scratch:
        scratch.write("shader.spv", spirv)
        status, text = scratch.run([os.path.abspath(program), "--no-color", "shader.spv"], None)
    if status:
        raise fault(f"spirv-dis failed: {text.strip()}")
    return text
