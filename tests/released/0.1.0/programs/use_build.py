"""Builds the project in the working folder, from Python and by the command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shadergen
from shadergen.backend import BuildShaders


def command(line, status=0):
    done = subprocess.run([sys.executable, "-m", "shadergen", *line.split()], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if "--json" in line else done.stdout


assert isinstance(BuildShaders, type) and shadergen.__version__ in command("--version")
assert Path(command("--cmake-dir").strip(), "shadergen-config.cmake").exists()

with pytest.raises(shadergen.BuildError) as caught:
    shadergen.build(check=True)
assert "out of date" in caught.value.diagnostics[0].message
result = shadergen.build()
assert isinstance(result, shadergen.BuildResult)
assert (result.shaders, result.compiled + result.cached, list(result.diagnostics)) == (6, 6, [])
assert shadergen.build(check=True).compiled == 0
part = shadergen.build("templates", Path("params"), output="part", defines={"GROUP": 4}, only=["s*"], compress=True)
assert part.shaders == 3
with shadergen.load(".") as lib:
    assert lib.scale(np.float32([1, 2])).tolist() == [2, 4]

built = command(
    "build templates params -o flags -D GROUP=4 -I include -j 1 -O size -g --target-env vulkan1.1"
    " --preset default --compiler pinned --cache-dir other_cache --offline --name mine --only s*"
    " --compress --cpp-shards 1 --depfile mine.d --depfile-target mine.stamp --explain"
    " --config shadergen.toml --json"
)
assert (built["shaders"], built["compiled"], built["cached"]) == (3, 3, 0)
(dropped,) = built["diagnostics"]  # optimized code is not the code that was tuned
assert {"severity", "message", "path", "line", "column", "source", "notes", "hint"} <= dropped.keys()
assert (dropped["severity"], dropped["path"]) == ("warning", "shadergen.tuning.json")
assert Path("flags/mine_spirv_0.cpp").exists() and "mine.stamp:" in Path("mine.d").read_text()
assert command("build --check -o nowhere --json", status=1)["diagnostics"][0]["severity"] == "error"
command("build --no-such-flag", status=2)

changes = command("diff generated flags --json")
assert changes["removed"] == ["brighten", "fill_1x1", "fill_2x2"] and changes["changed"]["scale_f16"]["code"]
assert "fill_1x1" in command("diff generated flags --markdown")
assert "OpEntryPoint" in command("show scale_float --disassemble --json")["disassembly"]

tuning = command("tune scale --shape x=2,4 --attr factor=3 --dtype float --rounds 5 --dry-run --json")
(contest,) = tuning["ops"]
assert tuning["device"] and tuning["file"] is None and "winner" in contest
assert (contest["op"], contest["tags"], contest["current"]) == ("scale", "float", "scale_float")
assert {"low", "median", "high"} <= contest["seconds"]["scale_wide_float"].keys()
assert list(contest["rejected"]) == ["scale_f16"]
assert {"shadergen", "python", "settings", "jobs", "compiler", "vulkan", "cache"} <= command("doctor --json").keys()

cleaned = command("clean -o flags --cache --cache-dir other_cache --json")
assert cleaned["files"] > 0 and cleaned["cache_bytes"] > 0 and not Path("flags/mine.h").exists()
print("ok")
