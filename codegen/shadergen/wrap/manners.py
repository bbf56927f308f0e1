"""What a compiler's program looks for and writes. Each has a subclass in the module of its name."""

from __future__ import annotations

import importlib
import os
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from shadergen.toolchain.drivers.call import STREAM
from shadergen.wrap.request import CallRequest, NotUnderstood

if TYPE_CHECKING:
    from shadergen.store.local import Store
    from shadergen.toolchain.find import Compiler
    from shadergen.wrap.snapshot import Snapshot


class CallProduct(NamedTuple):
    """What is cached of a call."""

    code: bytes
    included: list[int]  # the files of its snapshot that the preprocessor reached, in that order
    echo: int = 0  # the stream, 1 or 2, on which the program prints its source's name, if it does
    # Stdout and stderr, if it says more. `included` is then in the order of the program's depfile.
    log: tuple[bytes, bytes] | None = None


class Targets(NamedTuple):
    output: str
    depfile: str = ""
    rule: str = ""  # the target that the depfile names


class Delivery(NamedTuple):
    stdout: bytes
    stderr: bytes
    files: dict[str, bytes]


class Manners:
    also: Mapping[str, bool] = {}  # flags that change only the code → whether each has a value
    writes_depfile_first = False  # so that it leaves no output if that fails
    newline = os.linesep  # in its files

    def folders(self, path: str, outer: tuple[str, ...]) -> tuple[str, ...]:
        """Where a file's quoted includes are looked for first, given those of its includer."""
        raise NotImplementedError

    def join(self, folder: str, name: str) -> str:
        raise NotImplementedError

    def targets(self, request: CallRequest) -> Targets:
        """Raises NotUnderstood."""
        raise NotImplementedError

    def redirection(self, output: str, depfile: str) -> dict[str, str]:
        """The flags with which it writes these two files."""
        raise NotImplementedError

    def as_text(self, code: bytes, request: CallRequest, compiler: Compiler) -> str:
        """For a call that asks for C text."""
        raise NotImplementedError

    def in_depfile_order(self, paths: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def escape(self, path: str) -> str:
        """For a depfile."""
        return path

    def compile(
        self, request: CallRequest, snapshot: Snapshot, compiler: Compiler, store: Store
    ) -> CallProduct | None:
        """By its library, in a worker. None if the program must do it. Raises NotUnderstood."""
        return None

    def deliver(
        self, request: CallRequest, snapshot: Snapshot, product: CallProduct, compiler: Compiler
    ) -> Delivery:
        targets, log, code = self.targets(request), product.log, product.code
        if request.call.as_text:
            code = _text(self.as_text(code, request, compiler), self.newline)
        files = {targets.output: code}
        if targets.depfile:
            paths = [snapshot.paths[index] for index in product.included]
            paths = self.in_depfile_order(paths) if log is None else paths
            rule, *needs = map(self.escape, [targets.rule, request.source, *paths])
            files[targets.depfile] = _text(f"{rule}: {' '.join(needs)}\n", self.newline)
            if self.writes_depfile_first:
                files = dict(reversed(files.items()))
        name = _text(f"{request.source}\n", os.linesep)
        stdout, stderr = log or (name * (product.echo == 1), name * (product.echo == 2))
        return Delivery(files.pop(STREAM, b"") + stdout, stderr, files)


def _text(text: str, newline: str) -> bytes:
    return os.fsencode(text.replace("\n", newline))


def in_rows(code: bytes, width: int, separator: str) -> str:
    """Its words as C numbers. No loop of Python's goes through them all."""
    words = array("I", code)
    words.byteswap()
    text, step = "0x" + words.tobytes().hex(",", 4).replace(",", ",0x"), width * len("0x01234567,")
    return separator.join(text[at : at + step - 1] for at in range(0, len(text), step))


@cache
def manners_of(tool: str) -> Manners:
    try:
        module = importlib.import_module(f"{__package__}.{tool}")
    except ModuleNotFoundError:
        raise NotUnderstood(f"calls of {tool} are not known") from None
    manners: Manners = getattr(module, f"{tool.title()}Manners")()
    return manners
