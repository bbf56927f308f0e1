"""The command line of Slang's `slangc`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from shadergen.toolchain.drivers.arguments import ArgumentReader
from shadergen.toolchain.drivers.call import STREAM, Call
from shadergen.toolchain.drivers.driver import KnownProgram

# What is passed on, by the number of its values. No value is a path.
_PASSED_ON = {
    0: r"-O[0-3]?|-g[0-3]?|-matrix-layout-(row|column)-major|-emit-spirv-directly|-obfuscate"
    r"|-fvk-(use-[\w-]+|invert-y)|-force-glsl-scalar-layout|-fspv-reflect|-allow-glsl|-Wno-\w+"
    r"|-preserve-params|-zero-initialize|-ignore-capabilities|-restrictive-capability-check"
    r"|-skip-spirv-validation|-enable-experimental-\w+|-experimental-feature|-unscoped-enum",
    1: r"-(profile|capability|stage|lang|std|specialize|fp-mode|warnings-disable"
    r"|warnings-as-errors|line-directive-mode|bindless-space-index)",
    2: r"-fvk-([bstu]-shift|bind-globals)",
}


class _SlangcArguments(ArgumentReader):
    no_code = {"-v", "-version", "-h", "-help", "--help", "-E", "-no-codegen"}

    def read(self, start: Call, also: Mapping[str, bool] = {}) -> list[Call]:
        """A call that makes no SPIR-V may have any flag."""
        makes_spirv = any(word == "spirv" or word.endswith(".spv") for word in self.rest)
        return super().read(start, also) if makes_spirv else []

    def take_output(self, word: str) -> bool:
        if word == "-o":
            if self.output:
                raise ValueError("it has several outputs")
            self.output = self.path(self.value(word, word))
        elif word in ("-depfile", "-reflection-json"):
            self.value(word, word)
        return word in ("-o", "-depfile", "-reflection-json")

    def take(self, word: str) -> None:
        if word.startswith("-D"):
            self.define(self.value(word, "-D"))
        elif word.startswith("-I"):
            self.include(self.value(word, "-I"))
        elif word == "-entry":
            if "entry" in self.fields:
                raise ValueError("it puts several entry points into one module")
            self.fields["entry"] = self.value(word, word)
        elif word == "-target":
            if self.value(word, word) != "spirv":
                raise self.refusal()
        else:
            counts = [count for count, known in _PASSED_ON.items() if re.fullmatch(known, word)]
            if not counts:
                raise self.refusal()
            for _ in range(counts[0]):
                self.value(word, word)
            self.fields["flags"] += tuple(self._taken)

    def finish(self, call: Call) -> list[Call]:
        if len(self.sources) > 1:
            raise ValueError("it has several sources for one output")
        return [
            call._replace(source=each, output=self.output or STREAM) for each, _ in self.sources
        ]


class Slangc(KnownProgram):
    programs = ("slangc",)
    reader = _SlangcArguments
    language = "slang"
