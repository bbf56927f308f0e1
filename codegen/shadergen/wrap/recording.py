"""`wrap --record`: the calls as a compilation database, for `build --commands`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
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
    """An incremental build makes few calls, so earlier ones stay while both their files do."""
    entries = [each for each in earlier if not _is_outdated(each)]
    entries += [entry for call in calls for entry in _entries(call)]
    latest = {str(each.get("output") or each): each for each in entries}
    text = ",\n".join(f"  {json.dumps(latest[key])}" for key in sorted(latest))
    with Transaction() as transaction:
        transaction.write_named(path, f"[\n{text}\n]\n".encode())


def _is_outdated(entry: Json) -> bool:
    """Entries that are not of our making stay."""
    words, files = entry.get("arguments"), (entry.get("file"), entry.get("output"))
    is_ours = isinstance(words, list) and words and tool_of(str(words[0])) and all(files)
    paths = (os.path.join(str(entry["directory"]), str(each)) for each in files)
    return bool(is_ours) and not all(map(os.path.exists, paths))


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
            yield {
                "directory": directory,
                "arguments": arguments,
                "file": call.source,
                "output": call.output,
            }
