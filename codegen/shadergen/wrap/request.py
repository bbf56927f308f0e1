"""A stand-in's command line, as far as it is wholly understood."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.toolchain.drivers import DRIVERS
from shadergen.toolchain.drivers.arguments import Argument
from shadergen.toolchain.drivers.call import STREAM, Call


class NotUnderstood(Exception):
    """The real compiler must do this call. The text says why, for `wrap --stats`."""


class CallRequest(NamedTuple):
    """Its paths are as the caller spelled them, which is how the compiler prints them."""

    call: Call
    arguments: Sequence[Argument]
    outputs: Mapping[str, str]  # each flag about what is written, with its value

    @property
    def source(self) -> str:
        return self.values("source")[0]

    def values(self, role: str) -> list[str]:
        return [each.value for each in self.arguments if each.role == role]

    def form(self) -> list[object]:
        """Without paths and macros. The compiler treats calls of one form alike."""
        shapes = (each.words if not each.role else _shape(each) for each in self.arguments)
        return [*dict.fromkeys(shapes), os.path.basename(self.source).split(".")[1:][-2:]]

    def words(self, outputs: Mapping[str, str]) -> list[str]:
        """With other values for these flags about outputs, or with them added."""
        kept = [e for e in self.arguments if e.role != "output" or _flag(e) not in outputs]
        added = [word for pair in outputs.items() for word in pair if word]
        return [word for each in kept for word in each.words] + added


def _flag(argument: Argument) -> str:
    first, *others = argument.words
    return first if others else first.removesuffix(argument.value)


def _shape(argument: Argument) -> tuple[str, ...]:
    return _flag(argument), *("*" for _ in argument.words[1:])


def read_request(
    tool: str, program: str, directory: str, words: Sequence[str], also: Mapping[str, bool]
) -> CallRequest:
    """`also` are the flags that a stand-in takes and a build does not."""
    reader = DRIVERS[tool].reader(directory, words)
    try:
        calls = reader.read(Call(tool, program, directory), also)
    except ValueError:
        raise NotUnderstood("it has a flag or a kind of source that is not known") from None
    if len(calls) != 1 or calls[0].source == STREAM:
        raise NotUnderstood("it does not make SPIR-V of one file")
    outputs = [(_flag(each), each.value) for each in reader.given if each.role == "output"]
    if len(dict(outputs)) < len(outputs) or not all(words):
        raise NotUnderstood("it repeats a flag, or has an empty argument")
    return CallRequest(calls[0], reader.given, dict(outputs))
