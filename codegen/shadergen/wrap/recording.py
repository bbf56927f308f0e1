"""`wrap --record`: the calls as a compilation database, for `build --commands`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import Any

from shadergen.diagnostics import Location, fault
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import read_json
from shadergen.toolchain.drivers import read_calls, tool_of
from shadergen.toolchain.drivers.call import STREAM
from shadergen.transaction import Transaction
from shadergen.wrap.running import LoggedCall

Json = dict[str, Any]


def earlier_entries(path: str) -> list[Json]:
    """Raises BuildError for a file that is something else, which must not be lost."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return []
    entries = read_json(path, Files(1 << 30))
    if not isinstance(entries, list) or not all(
        isinstance(each, dict) and "directory" in each for each in entries
    ):
        message = "--record would overwrite a file that is no compilation database"
        raise fault(message, Location(path), "name another file")
    return entries


def record(path: str, earlier: Sequence[Json], calls: Sequence[LoggedCall]) -> None:
    """An incremental build makes few calls, so earlier ones stay until they are outdated."""
    new = [entry for call in calls for entry in _entries(call)]
    remade = {each["arguments"][-1] for each in new if "output" in each}
    redone = {(each["file"], each["arguments"][-1]) for each in new if "file" in each}

    def is_outdated(entry: Json) -> bool:
        words, source, output = entry.get("arguments"), entry.get("file"), entry.get("output")
        if not (isinstance(words, list) and words and tool_of(str(words[0])) and source):
            return False  # it is not of our making
        paths = [os.path.join(str(entry["directory"]), str(e)) for e in (source, output) if e]
        is_replaced = str(output) in remade or (str(source), str(words[-1])) in redone
        return is_replaced or not all(map(os.path.exists, paths))

    entries = [*new, *filterfalse(is_outdated, earlier)]
    text = ",\n".join(sorted({f"  {json.dumps(each)}" for each in entries}))
    with Transaction() as transaction:
        transaction.write_named(path, f"[\n{text}\n]\n".encode())


def _entries(logged: LoggedCall) -> Iterator[Json]:
    """Without the flags for depfiles and C text, which a build has no use for."""
    program, directory = logged.command[0], logged.directory
    try:
        calls = read_calls(logged.command, directory)
    except ValueError:  # the build will say what it cannot honour
        yield {"directory": directory, "arguments": logged.command}
        return
    for call in calls:
        if STREAM not in (call.source, call.output) and call.output != os.devnull:
            arguments = [program, *call.words, call.source, "-o", call.output]
            entry = {"directory": directory, "arguments": arguments, "file": call.source}
            is_left = os.path.exists(call.output)  # else the call failed, or the file was moved
            yield {**entry, "output": call.output} if is_left else entry
