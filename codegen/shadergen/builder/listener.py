"""How a caller hears of a build while it runs."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from shadergen.diagnostics import Diagnostic


def _to_stderr(diagnostic: Diagnostic) -> None:
    print(diagnostic, file=sys.stderr, flush=True)


class Listener(NamedTuple):
    say: Callable[[Diagnostic], None] = _to_stderr
    start: Callable[[int], None] = lambda shaders: None
    tick: Callable[[int], None] = lambda shaders: None
    read: Callable[[list[str]], None] = lambda paths: None  # all that was read or looked for
