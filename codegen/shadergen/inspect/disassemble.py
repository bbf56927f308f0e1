"""SPIR-V as text, by `spirv-dis`."""

from __future__ import annotations

import shutil
import subprocess

from shadergen.diagnostics import fault
from shadergen.toolchain import pinned


def disassemble(spirv: bytes) -> str:
    program = shutil.which("spirv-dis") or shutil.which(pinned.program("spirv-dis"))
    if program is None:
        hint = "install spirv-tools, or build once with --compiler pinned, which brings it"
        raise fault("disassembling needs spirv-dis", hint=hint)
    done = subprocess.run([program, "--no-color", "-"], input=spirv, capture_output=True)
    if done.returncode:
        raise fault(f"spirv-dis failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")
