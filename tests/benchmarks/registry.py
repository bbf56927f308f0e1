"""The cost of a built registry to its users: `registry.py SOURCE_DIR [flags of build]`."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from build import measure

READ_ONE = "from shader_registry import registry as r; r.shader(r.names()[-1]).spirv"


def import_ms(folder):
    """Over an empty interpreter. The two take turns, so that a busy spell hits both."""

    def seconds(code):
        return measure([sys.executable, "-S", "-B", "-c", code], cwd=folder)[0]

    return 1000 * statistics.median(seconds(READ_ONE) - seconds("pass") for _ in range(41))


with tempfile.TemporaryDirectory() as scratch:
    for mode in ("--no-compress", "--compress"):
        out = Path(scratch, mode.strip("-"))
        measure([sys.executable, "-m", "shadergen", "build", *sys.argv[1:], mode, "-o", out])
        with open(out / "shader_registry/registry.bin", "rb") as data:
            embedded = sum(size for _, size in json.loads(data.readline())["chunks"])
        source = import_ms(out)
        measure([sys.executable, "-m", "compileall", out])
        cached = import_ms(out)
        seconds, memory = measure(
            ["g++", "-std=c++17", "-O2", "-c", "shader_registry.cpp"], cwd=out
        )
        print(
            f"{mode}: {embedded:,} bytes embedded; g++ -O2 {seconds:.1f} s, {memory:.0f} MB; import and "
            f"read one shader +{cached:.0f} ms, +{source:.0f} ms without .pyc files"
        )
