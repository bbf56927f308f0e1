"""`wgpu_worker.py PACKAGES BATCH VERDICTS`. batch.py describes the two files."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

# wgpu would grant all that this machine's adapter has, such as 64-bit types, which WebGPU lacks.
_FEATURES = {"shader-f16", "clip-distances", "dual-source-blending", "primitive-index"}


def _start() -> Any:
    import wgpu

    adapter = wgpu.gpu.request_adapter_sync()
    features = sorted(_FEATURES & adapter.features)
    return adapter.request_device_sync(required_features=features)


def _judge(device: Any, shader: dict[str, Any]) -> dict[str, Any]:
    import wgpu

    if lacks := sorted(set(shader["features"]) - device.features):
        return {"lacks": ", ".join(lacks)}
    try:
        module = device.create_shader_module(code=shader["source"])
    except wgpu.GPUValidationError as error:
        if re.search(r"not yet (supported|implemented)", error.message):
            return {"lacks": "a part of WGSL that is used"}
        return {"messages": [_describe(error.message)]}
    pipelines = {}
    for name in shader["entry_points"]:
        stage = {"module": module, "entry_point": name, "constants": shader["constants"]}
        try:
            device.create_compute_pipeline(layout="auto", compute=stage)
        except wgpu.GPUValidationError as error:
            pipelines[name] = _describe(error.message)
    return {"pipelines": pipelines}


def _describe(report: str) -> tuple[str, int]:
    """The cause and its line, from a report that draws the source."""
    body = re.sub(r"(?s)^.*?In wgpu\w+", "", report).strip()
    place = re.search(r"┌─ \w*:(\d+):", body)
    if not place:
        return ": ".join(filter(None, map(str.strip, body.split("\n")))), 0
    # The place may be that of a whole function, with the faulty part underlined further down.
    underlined = re.search(r"(?m)^ *(\d+) │.*\n +│[ │]* \^", body)
    line = int((underlined or place)[1])
    title = re.sub(r"^Shader .*?error: ", "", body.split("\n")[0])
    causes = re.findall(r"(?m)^ += (?!note)(.*)", body)
    return re.sub(r" \[\d+\]", "", ": ".join([title, *causes])), line


def _main(packages: str, batch: str, verdicts: str) -> None:
    sys.path[0] = packages  # in place of this folder

    def say(value: dict[str, Any]) -> None:
        with open(verdicts, "a", encoding="utf-8") as file:
            print(json.dumps(value), file=file)

    try:
        device = _start()
    except Exception as error:
        say({"unusable": str(error)})
        return
    say({})
    for shader in json.loads(Path(batch).read_bytes()):
        say(_judge(device, shader))


if __name__ == "__main__":
    _main(*sys.argv[1:])
    os._exit(0)  # drivers can crash an interpreter that is shutting down
