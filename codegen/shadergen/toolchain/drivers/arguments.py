"""Reads a compiler's command line. A flag that its driver does not know is an error."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.model import macros
from shadergen.model.settings import TARGET_ENVS, TARGET_SPVS
from shadergen.model.variants import STAGE_NAMES
from shadergen.toolchain.drivers.call import STREAM, Call, resolve


class Argument(NamedTuple):
    """A flag with its value, or a source, as it was written."""

    words: tuple[str, ...]
    role: str  # source, output, include, define, own; or empty for any other
    value: str


class ArgumentReader:
    no_code: set[str]  # flags with which it compiles nothing

    def __init__(self, directory: str, arguments: Sequence[str]) -> None:
        self.directory = directory
        self.rest = deque(arguments)
        self.fields: dict[str, Any] = {"include_dirs": (), "flags": ()}
        self.macros: dict[str, str] = {}
        self.sources: list[tuple[str, str]] = []  # each with the stage that was set before it
        self.stage = self.output = ""
        self.words: list[str] = []
        self.given: list[Argument] = []
        self._taken: list[str] = []
        self._role = self._value = ""

    def read(self, start: Call, also: Mapping[str, bool] = {}) -> list[Call]:
        """`also` are flags that only the caller can honour, and whether each has a value."""
        if not self.no_code.isdisjoint(self.rest):
            return []
        while self.rest:
            word = self.rest.popleft()
            self._taken, self._role, self._value = [word], "", ""
            if word == STREAM or not word.startswith("-"):
                self.sources.append((self.path(word), self.stage))
                self._role, self._value = "source", word
            elif word in also:
                self._role, self._value = "own", self.value(word, word) if also[word] else ""
            elif self.take_output(word):
                self._role = "output"
            else:
                self.take(word)
                self.words += self._taken
            self.given.append(Argument(tuple(self._taken), self._role, self._value))
        call = start._replace(macros=self.macros, words=tuple(self.words), **self.fields)
        return self.finish(call)

    def path(self, text: str) -> str:
        return resolve(self.directory, text)

    def value(self, word: str, flag: str) -> str:
        """What is joined to the flag, or else the next word."""
        if word == flag and not self.rest:
            raise ValueError(f"{flag} has no value")
        self._value = self.rest.popleft() if word == flag else word.removeprefix(flag)
        self._taken += [self._value] if word == flag else []
        return self._value

    def define(self, text: str) -> None:
        name, _, value = text.partition("=")  # both compilers define a bare name as nothing
        self.macros[name.strip()] = macros.text_of(name.strip(), value) or ""
        self._role, self._value = "define", text

    def include(self, folder: str) -> None:
        self.fields["include_dirs"] += (self.path(folder),)
        self._role = "include"

    def pass_on(self, word: str) -> None:
        """With the stage and the number that may follow it."""
        if "binding" in word and word != "-fpreserve-bindings" and "auto" not in word:
            while self.rest and (self.rest[0].isdigit() or self.rest[0] in STAGE_NAMES):
                self.value(word, word)
        self.fields["flags"] += tuple(self._taken)

    def set_stage(self, name: str) -> None:
        if name not in STAGE_NAMES:
            raise ValueError(f"unknown stage '{name}'")
        self.stage = STAGE_NAMES[name]

    def set_target(self, name: str) -> None:
        spv = name.removeprefix("spv").removeprefix("spirv")
        if name in (*TARGET_ENVS, "vulkan"):
            self.fields["target_env"] = "vulkan1.0" if name == "vulkan" else name
        elif spv != name and spv in TARGET_SPVS:
            self.fields["target_spv"] = spv
        else:
            raise ValueError(f"shadergen builds for Vulkan, and cannot honour the target {name}")

    def refusal(self) -> ValueError:
        return ValueError(f"shadergen cannot honour the flag {' '.join(self._taken)}")

    def take_output(self, word: str) -> bool:
        """Whether the flag is only about what the call writes."""
        raise NotImplementedError

    def take(self, word: str) -> None:
        raise NotImplementedError

    def finish(self, call: Call) -> list[Call]:
        raise NotImplementedError
