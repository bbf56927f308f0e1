"""Reads a compiler's command line. A flag that its driver does not know is an error."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

from shadergen.model import macros
from shadergen.model.settings import TARGET_ENVS, TARGET_SPVS
from shadergen.model.variants import STAGE_NAMES
from shadergen.toolchain.drivers.call import STREAM, Call, resolve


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
        self._taken: list[str] = []

    def read(self, start: Call) -> list[Call]:
        if not self.no_code.isdisjoint(self.rest):
            return []
        while self.rest:
            word = self.rest.popleft()
            self._taken = [word]
            if word == STREAM or not word.startswith("-"):
                self.sources.append((self.path(word), self.stage))
            elif not self.take_output(word):
                self.take(word)
                self.words += self._taken
        call = start._replace(macros=self.macros, words=tuple(self.words), **self.fields)
        return self.finish(call)

    def path(self, text: str) -> str:
        return resolve(self.directory, text)

    def value(self, word: str, flag: str) -> str:
        """What is joined to the flag, or else the next word."""
        if word != flag:
            return word.removeprefix(flag)
        if not self.rest:
            raise ValueError(f"{flag} has no value")
        self._taken.append(self.rest.popleft())
        return self._taken[-1]

    def define(self, text: str) -> None:
        name, _, value = text.partition("=")  # both compilers define a bare name as nothing
        self.macros[name] = macros.text_of(name, value) or ""

    def include(self, folder: str) -> None:
        self.fields["include_dirs"] += (self.path(folder),)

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
