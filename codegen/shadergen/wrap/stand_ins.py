"""Makes the programs that stand in for compilers."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.diagnostics import Diagnostic, Location, fault
from shadergen.model.settings import Settings
from shadergen.storage import digest, read_or_none
from shadergen.toolchain import find
from shadergen.toolchain.drivers import DRIVERS, tool_of
from shadergen.transaction import Transaction
from shadergen.workers.programs import Scratch

_HERE = Path(__file__).parent
_ENDING = ".exe" if os.name == "nt" else ""
_BUILD_SECONDS = 60


class StandIn(NamedTuple):
    real: Sequence[str]  # the command that calls are passed on to; it ends with the compiler
    server: Sequence[str] = ()  # the command that starts the server, if one is to be asked


def real_compilers(settings: Settings, say: Callable[[Diagnostic], None]) -> dict[str, str]:
    """The path of each program that this machine has, by its usual name."""
    compiler, found = find.find_compiler(settings, say), {}
    for kind, driver in DRIVERS.items():
        for name in driver.programs:
            beside = os.path.join(os.path.dirname(compiler.path), name)
            paths = [*find.on_path(name), *find.on_path(beside)]
            if kind == compiler.kind and settings.compiler:
                found[name] = compiler.path
            elif paths:
                found[name] = paths[0]
    named = settings.slang_compiler or "slangc"
    if slangc := next(find.on_path(named), None):
        found["slangc"] = slangc
    return found


def served(compilers: Mapping[str, str], flags: Mapping[str, Any]) -> dict[str, StandIn]:
    """`flags` are the server's settings. A script may do anything, so it gets all of its calls.

    So does slangc: its stand-in only notes them.
    """
    start = "import sys; sys.path[0] = sys.argv[1]; import shadergen.wrap.server as s"
    server = [sys.executable, "-c", f"{start}; s.main(*sys.argv[2:])", str(_HERE.parent.parent)]
    server.append(json.dumps(flags))
    return {
        name: StandIn(
            [path], server if tool_of(name) in DRIVERS and not find.is_script(path) else []
        )
        for name, path in compilers.items()
    }


def name_for(stand_ins: Mapping[str, StandIn]) -> str:
    """Of a folder for them."""
    return digest(repr([stand_ins, _wants_python()]))[:16]


def write(folder: Path, stand_ins: Mapping[str, StandIn]) -> dict[str, str]:
    """Gives the path of each. Those that are there already are not made again."""
    paths = {name: folder / f"{name}{_ENDING}" for name in stand_ins}
    texts = [(_HERE / name).read_text("utf-8") for name in ("client.c", "client.py")]
    files: dict[Path, bytes] = {}
    for name, path in paths.items():
        recipe = digest(repr([str(folder), stand_ins[name], texts, _wants_python()]))
        if os.path.lexists(path) and not find.is_stand_in(str(path)):
            message = "a stand-in would overwrite a file that shadergen did not write"
            raise fault(message, Location(str(path)), "name another folder")
        mark = Path(find.stand_in_mark(str(path)))
        if not (os.access(path, os.X_OK) and recipe.encode() in (read_or_none(mark) or b"")):
            program = _compiled(folder, stand_ins[name]) or _scripted(folder, stand_ins[name])
            files |= {mark: f"{digest(program)} {recipe}\n".encode(), path: program}
    with Transaction() as transaction:
        transaction.write(files, executable=paths.values())
    return {name: str(path) for name, path in paths.items()}


def _wants_python() -> bool:
    return os.name == "nt" or os.environ.get("SHADERGEN_WRAP_CLIENT") == "python"


def _seed(stand_in: StandIn) -> int:
    return int(digest(repr(stand_in.server))[:15], 16)


def _compiled(folder: Path, stand_in: StandIn) -> bytes | None:
    """None without a C compiler whose programs run here."""
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if not compiler or _wants_python():
        return None

    def literal(text: str) -> str:
        return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'

    lines = [f"#define FOLDER {literal(str(folder))}", f"#define SEED {_seed(stand_in)}ull"]
    for name, words in (("REAL", stand_in.real), ("SERVER", stand_in.server)):
        items = ", ".join([*map(literal, words), "0"])
        lines.append(f"static const char *const {name}[] = {{{items}}};")
    with Scratch() as scratch, suppress(OSError):
        text = "\n".join([*lines, (_HERE / "client.c").read_text("utf-8")])
        scratch.write("client.c", text.encode())
        program = scratch.folder / "client"
        for linking in (["-static"], []):  # a static program starts in half the time
            scratch.run(
                [compiler, "-O1", "-s", *linking, "client.c", "-o", program], _BUILD_SECONDS
            )
            if program.exists() and scratch.run([program, "--shadergen-stand-in"], 10).status == 0:
                return program.read_bytes()
    return None


def _scripted(folder: Path, stand_in: StandIn) -> bytes:
    about = (str(folder), _seed(stand_in), list(stand_in.real), list(stand_in.server))
    text = f"{(_HERE / 'client.py').read_text('utf-8')}\n\nsys.exit(main{about!a})\n"
    if sys.platform == "win32":
        from distlib.scripts import ScriptMaker  # it has the launcher that pip's programs have

        with Scratch() as scratch:
            scratch.write("client.py", f"#!python -IS\n{text}".encode())
            (made,) = ScriptMaker(str(scratch.folder), str(scratch.folder / "out")).make(
                "client.py"
            )
            return Path(made).read_bytes()
    else:
        # The shell takes a path with spaces, which `#!` does not. To Python its line is a string.
        python, real = shlex.quote(sys.executable), shlex.join(stand_in.real)
        shell = f'[ -x {python} ] || exec {real} "$@"; exec {python} -IS "$0" "$@"'
        return os.fsencode(f'#!/bin/sh\n""":"\n{shell}\n"""\n{text}')
