"""What recording and running a small op from C++ costs over hand-written Vulkan.

    python tests/benchmarks/cpp_run.py

Exits 1 if it costs over 1.2 times as much.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().with_suffix(".cpp")

with tempfile.TemporaryDirectory() as folder:
    for command in (
        [sys.executable, "-m", "shadergen", "init", "."],
        [sys.executable, "-m", "shadergen", "build"],
        [
            "g++",
            "-std=c++17",
            "-O2",
            "-Igenerated",
            SOURCE,
            "generated/shader_registry.cpp",
            "-lvulkan",
        ],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    sys.exit(subprocess.run([Path(folder) / "a.out"], check=False).returncode)
