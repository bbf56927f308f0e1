"""The cost of a built registry to its users: `registry.py SOURCE_DIR [flags of build]`."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from build import measure

READ_ONE = "from shader_registry import registry as r; r.shader(r.names()[-1]).spirv"


def python_ms(code, folder):
    command = [sys.executable, "-S", "-B", "-c", code]
    return 1000 * statistics.median(measure(command, cwd=folder)[0] for _ in range(21))


with tempfile.TemporaryDirectory() as scratch:
    for mode in ("--no-compress", "--compress"):
        out = Path(scratch, mode.strip("-"))
        measure([sys.executable, "-m", "shadergen", "build", *sys.argv[1:], mode, "-o", out])
        with open(out / "shader_registry/registry.bin", "rb") as data:
            embedded = sum(size for _, size in json.loads(data.readline())["chunks"])
        empty, source = python_ms("pass", out), python_ms(READ_ONE, out)
        measure([sys.executable, "-m", "compileall", out])
        cached = python_ms(READ_ONE, out)
        seconds, memory = measure(
            ["g++", "-std=c++17", "-O2", "-c", "shader_registry.cpp"], cwd=out
        )
        print(
            f"{mode}: {embedded:,} bytes embedded; g++ -O2 {seconds:.1f} s, {memory:.0f} MB; import and "
            f"read one shader +{cached - empty:.0f} ms, +{source - empty:.0f} ms without .pyc files"
        )
