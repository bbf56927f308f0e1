"""From a save to the end of its build under `--watch`: `watch.py SOURCE_DIR [flags of build]`."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

with tempfile.TemporaryDirectory() as scratch:
    tree = shutil.copytree(sys.argv[1], Path(scratch, "templates"))
    command = [sys.executable, "-m", "shadergen", "build", "--watch", "--json", *sys.argv[2:]]
    command += ["--cache-dir", "cache"]
    results = []
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE) as watcher:
        try:
            watcher.stdout.readline()
            for template in sorted((*tree.rglob("*.glsl"), *tree.rglob("*.glslt"))):
                time.sleep(0.4)
                started = time.perf_counter()
                with template.open("a") as file:
                    file.write("\nfloat edited;\n")
                compiled = json.loads(watcher.stdout.readline())["compiled"]
                results.append((time.perf_counter() - started, template.name, compiled))
                if not compiled:
                    sys.exit(f"the edit of {template.name} compiled nothing")
        finally:
            watcher.terminate()

seconds = [each[0] for each in results]
print(f"median {statistics.median(seconds):.2f} s; ", end="")
print(f"{sum(each < 1 for each in seconds)} of {len(seconds)} templates under a second")
for each, name, compiled in sorted(results)[-5:]:
    print(f"{each:.2f} s for {name} ({compiled} variants)")
