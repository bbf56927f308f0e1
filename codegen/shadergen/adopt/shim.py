"""`shim.py LOG_FOLDER PROGRAM ARGUMENT...` runs a compiler for a stand-in, and notes the call.

It keeps a copy of each file that the call names, before and after: a script may delete both the
source and the output. It runs for every call, so it imports nothing of shadergen.
"""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import time

_LARGEST = 64 << 20


def keep(data: bytes, log: str) -> str:
    name = hashlib.sha256(data).hexdigest()
    if not os.path.exists(os.path.join(log, name)):
        publish(data, os.path.join(log, name))
    return name


def publish(data: bytes, path: str) -> None:
    """Calls may run in parallel."""
    with open(f"{path}.{os.getpid()}", "wb") as file:
        file.write(data)
    os.replace(f"{path}.{os.getpid()}", path)


def keep_files(paths: list[str], log: str) -> dict[str, str]:
    copies = {}
    for path in paths:
        if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) < _LARGEST:
            with open(path, "rb") as file:
                copies[path] = keep(file.read(), log)
    return copies


def outputs_of(arguments: list[str]) -> list[str]:
    """The files that the call may have written."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=True)
    named = [after if word == "-o" else word[2:] for word, after in pairs if word.startswith("-o")]
    bases = [os.path.basename(word) for word in arguments]
    stems = [part for base in bases for part in (base, *base.rsplit(".", 1), *base.split("."))]
    return named or [f"{stem}.spv" for stem in dict.fromkeys(["a", *stems])]


def main(log: str, program: str, *words: str) -> int:
    arguments, started = list(words), time.time_ns()
    outputs = outputs_of(arguments)
    sources = [word for word in arguments if word not in outputs]
    before = keep_files(sources, log)
    reads_stdin = "--stdin" in arguments or arguments.count("-") > outputs.count("-")
    given = sys.stdin.buffer.read() if reads_stdin else None
    done = subprocess.run(
        [program, *arguments],
        input=given,
        stdout=subprocess.PIPE if "-" in outputs else None,
    )
    after = keep_files(outputs, log)
    if given is not None:
        before["-"] = keep(given, log)
    if done.stdout is not None:
        after["-"] = keep(done.stdout, log)
        sys.stdout.buffer.write(done.stdout)
    note = {
        "command": [program, *arguments],
        "directory": os.getcwd(),
        "status": done.returncode,
        "before": before,
        "after": after,
        "stdout": os.path.realpath("/dev/stdout"),
    }
    publish(json.dumps(note).encode(), os.path.join(log, f"{started:020}-{os.getpid()}.json"))
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
