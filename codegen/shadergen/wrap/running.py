"""Runs a user's command with stand-ins first on PATH."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import fault
from shadergen.toolchain.drivers import KNOWN


class LoggedCall(NamedTuple):
    outcome: str
    digest: str  # of the code, unless the call was passed on
    warning: str
    directory: str
    command: list[str]  # with the real compiler


def run(command: Sequence[str], stand_ins: Mapping[str, str], env: Mapping[str, str]) -> int:
    """It has the user's terminal. Gives its status as a shell would."""
    words = list(command)
    for driver in KNOWN.values():
        any_of_its_kind = next(filter(None, map(stand_ins.get, driver.programs)), None)
        for name in driver.programs:
            if path := stand_ins.get(name, any_of_its_kind):
                words = [word.replace(f"{{{name}}}", path) for word in words]
            elif any(f"{{{name}}}" in word for word in words):
                raise fault(f"found no {name} for {{{name}}}", hint="name it with --compiler")
    folders = dict.fromkeys(map(os.path.dirname, stand_ins.values()))
    search = os.pathsep.join([*folders, *os.get_exec_path()])
    try:
        # It keeps all descriptors, since those of make's job server are among them.
        child = subprocess.Popen(
            words,
            executable=shutil.which(words[0], path=search),
            env={**os.environ, **env, "PATH": search},
            close_fds=False,
        )
    except OSError as error:
        raise fault(f"cannot run {words[0]}: {error.strerror}") from None
    # Ctrl-C reaches the command by itself, which decides what comes of it.
    handlers = {signal.SIGINT: lambda *_: None, signal.SIGTERM: lambda *_: child.terminate()}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def read_log(folder: Path) -> list[LoggedCall]:
    """In the order in which the calls ended."""
    calls = []
    for path in sorted(folder.iterdir()):
        found = os.fsdecode(path.read_bytes()).split("\0")[:-1]
        if len(found) >= 3:  # else the stand-in was killed
            outcome, digest, warning, *_ = f"{found[0]}\n\n".split("\n")
            calls.append(LoggedCall(outcome, digest, warning, found[1], found[2:]))
    return calls
