"""Builds the project in the working folder, from Python and by the command."""

import json
import subprocess
import sys
from pathlib import Path

import shadergen


def command(line):
    done = subprocess.run([sys.executable, "-m", "shadergen", *line.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in line else done.stdout


remote = Path("remote").resolve().as_uri()
shared = shadergen.build(remote_cache=remote, shard="1/1")
assert (shared.shaders, shared.fetched, shared.stored) == (5, 0, 5)
built = command(f"build --remote-cache {remote} --remote-read-only --cache-dir empty --json")
assert (built["compiled"], built["remote"]) == (0, {"fetched": 5, "stored": 0})

built = command(
    "build -o flags --macro GAIN=3 --language glsl --prelude prelude.txt --exclude clock.*"
    " --names path --target-spv 1.0 --no-arrays --json"
)
assert built["shaders"] == 4 and not Path("flags/kernels_arrays.h").exists()
assert Path("flags/spv/sky_draw_frag.spv").read_bytes()[4:8] == bytes([0, 0, 1, 0])

tested = command(
    "test scale --shader scale_wide* --dtype float --shape x=7 --attr factor=3 --seed 1 --timeout 120 --json"
)
assert (tested["ok"], tested["seed"], tested["reference_errors"]) == (True, 1, []) and tested["device"]
(result,) = tested["results"]
assert (result["op"], result["dtypes"], result["shaders"]) == ("scale", [], ["scale_wide_float"])
assert (result["status"], result["cases"], result["failure"]) == ("passed", 1, None) and "note" in result
print("ok")
