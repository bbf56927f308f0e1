"""`wrap --stats` and `wrap --stop`: asks each server of this user."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from shadergen.wrap.client import ask, fields, private_folder


def _ask_all(question: str) -> Iterator[bytes]:
    folder = private_folder()
    for name in sorted(os.listdir(folder)) if folder else ():
        if re.fullmatch("[0-9a-f]{16}", name):
            try:
                yield ask(os.path.join(folder, name), fields(question))
            except (OSError, EOFError):  # it is dead, or hangs and will end if it wakes
                with suppress(OSError):
                    os.unlink(os.path.join(folder, name))


def stats() -> list[dict[str, Any]]:
    return list(map(json.loads, _ask_all("stats")))


def stop() -> int:
    """Gives how many there were."""
    return len(list(_ask_all("stop")))
