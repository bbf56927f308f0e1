"""The cost of a built registry to its users: `registry.py SOURCE_DIR [flags of build]`."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from build import measure

READ_ONE = "from shader_registry import registry as r; r.shader(r.names()[-1]).spirv"
# Both print the slowest first use in ms of processor time, and fail if a shader has other bytes.
READ_ALL = """
import pathlib, time
from shader_registry import registry
worst = 0
for name in registry.names():
    started = time.process_time()
    code = registry.shader(name).spirv
    worst = max(worst, time.process_time() - started)
    assert code == pathlib.Path(f"spv/{name}.spv").read_bytes(), name
print(1000 * worst)
"""
READ_ALL_CPP = """
#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <iterator>
#include "shader_registry.h"
int main() {
  std::clock_t worst = 0;
  for (const auto& shader : shader_registry::shaders()) {
    const std::clock_t started = std::clock();
    const char* code = reinterpret_cast<const char*>(shader.code());
    worst = std::max(worst, std::clock() - started);
    std::ifstream file(std::string("spv/") + shader.name + ".spv", std::ios::binary);
    const std::string expected(std::istreambuf_iterator<char>(file), {});
    if (expected != std::string_view(code, shader.code_size())) return 1;
  }
  std::cout << 1000.0 * worst / CLOCKS_PER_SEC;
}
"""


def import_ms(folder):
    """Over an empty interpreter. The two take turns, so that a busy spell hits both."""

    def seconds(code):
        return measure([sys.executable, "-S", "-B", "-c", code], cwd=folder)[0]

    return 1000 * statistics.median(seconds(READ_ONE) - seconds("pass") for _ in range(41))


def worst_first_uses(folder):
    """In C++ and in Python. The tables are compiled already."""
    (folder / "main.cpp").write_text(READ_ALL_CPP)
    sources = ["main.cpp", "shader_registry.o", *folder.glob("shader_registry_spirv_*.cpp")]
    measure(["g++", "-std=c++17", "-O2", *sources, "-lz", "-o", "main"], cwd=folder)
    commands = [folder / "main"], [sys.executable, "-c", READ_ALL]
    return [float(subprocess.check_output(command, cwd=folder)) for command in commands]


sizes = []
with tempfile.TemporaryDirectory() as scratch:
    for mode in ("--no-compress", "--compress"):
        out = Path(scratch, mode.strip("-"))
        measure([sys.executable, "-m", "shadergen", "build", *sys.argv[1:], mode, "-o", out])
        with open(out / "shader_registry/registry.bin", "rb") as data:
            embedded = sum(size for _, size in json.loads(data.readline())["chunks"])
        sizes.append(embedded)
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
        cpp, python = worst_first_uses(out)
        print(f"  slowest first use: {cpp:.1f} ms in C++, {python:.1f} ms in Python")
print(f"--compress embeds {sizes[0] / sizes[1]:.1f} times less")
