"""How near to the best shader a call of `matmul` gets, at shapes near the tuned ones.

    python tests/benchmarks/tuning.py

Exits 1 if the shader that is picked takes over 1.5 times as long as the best one.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
TUNED = [(256, 256, 256), (1, 2048, 8), (8, 8, 8)]  # M, K, N
NEAR = [(320, 200, 300), (2, 1500, 12), (12, 10, 6)]
MOST = 1.5


def tune(project, shapes, *flags):
    command = [sys.executable, "-m", "shadergen", "tune", "matmul", *flags]
    for m, k, n in shapes:
        command += ["--shape", f"a={m},{k}", "--shape", f"b={k},{n}"]
    return subprocess.run(
        command, cwd=project, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main():
    with tempfile.TemporaryDirectory() as project:
        for folder in ("templates", "params"):
            shutil.copytree(REPOSITORY / folder, Path(project, folder))
        print(tune(project, TUNED))
        contests = json.loads(tune(project, NEAR, "--dry-run", "--json"))["ops"]
    ratios = []
    for shape, contest in zip(NEAR, contests, strict=True):
        medians = {name: timing["median"] for name, timing in contest["seconds"].items()}
        picked, best = contest["current"], min(medians, key=medians.get)
        ratios.append(medians[picked] / medians[best])
        print(f"{'x'.join(map(str, shape))}: {picked} takes {ratios[-1]:.2f} times {best}")
    return max(ratios) > MOST


if __name__ == "__main__":
    sys.exit(main())
