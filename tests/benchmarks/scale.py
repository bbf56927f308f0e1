"""Cold builds of 1,000 and of 10,000 generated variants, with at most 64 open files."""

import resource
import sys
import tempfile
from pathlib import Path

from build import measure
from tree import generate

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
results = []
for variants in (1008, 10080):
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch, "templates"), variants)
        command = [sys.executable, "-m", "shadergen", "build", "--cache-dir", "cache"]
        results.append(measure(command, cwd=scratch))
        print(
            f"{variants:6} variants: {results[-1][0]:6.1f} s {results[-1][1]:6.0f} MB", flush=True
        )
(small_time, small_memory), (time, memory) = results
print(f"ratio: {time / small_time:.1f} in time, {memory / small_memory:.1f} in memory")
