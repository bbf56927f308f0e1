"""shaderc's `glslc`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from shadergen.diagnostics import Diagnostic
from shadergen.model.jobs import Flags, Job
from shadergen.toolchain.drivers import front_end
from shadergen.toolchain.drivers.arguments import ArgumentReader
from shadergen.toolchain.drivers.call import STREAM, Call
from shadergen.toolchain.drivers.driver import Driver, output_name

# glslc does not say which input a message about a header belongs to. A file that does not exist,
# named between the inputs, makes it print a line that divides its messages.
_SEPARATOR = "shadergen-separator"
_LEVELS = {"none": [], "performance": ["-O"], "size": ["-Os"]}


class _GlslcArguments(ArgumentReader):
    no_code = {"--version", "--help", "-h", "--show-limits", "-E", "-M", "-MM"}
    _LEVELS = {"-O": "performance", "-Os": "size", "-O0": "none"}
    _PASSED_ON = (
        r"-w|-Werror|-std=\w+|-f(auto-bind-uniforms|auto-map-locations|auto-combined-image-sampler"
        r"|invert-y|nan-clamp|preserve-bindings|hlsl-offsets|entry-point=\w+|\w+-binding-base)"
    )
    _separately = False

    def take_output(self, word: str) -> bool:
        if word.startswith("-o"):
            self.output = self.path(self.value(word, "-o"))
        elif word in ("-MF", "-MT"):
            self.value(word, word)
        elif word in ("-mfmt=c", "-mfmt=num"):
            self.fields["as_text"] = word
        elif word == "-c":
            self._separately = True
        else:
            return word in ("-MD", "-mfmt=bin")
        return True

    def take(self, word: str) -> None:
        flag, _, value = word.partition("=")
        if word.startswith("-D"):
            self.define(self.value(word, "-D"))
        elif word.startswith("-I"):
            self.include(self.value(word, "-I"))
        elif word in self._LEVELS:
            self.fields["optimize"] = self._LEVELS[word]
        elif word == "-g":
            self.fields["debug"] = True
        elif flag in ("--target-env", "--target-spv"):
            self.set_target(value)
        elif flag == "-fshader-stage":
            self.set_stage(value)
        elif re.fullmatch(self._PASSED_ON, word):
            self.pass_on(word)
        elif not (word.startswith("-x") and self.value(word, "-x") == "glsl"):
            raise self.refusal()

    def finish(self, call: Call) -> list[Call]:
        if len(self.sources) > 1 and (self.output or not self._separately):
            raise ValueError("it has several sources for one output")
        calls = []
        for source, stage in self.sources:
            if source.endswith((".hlsl", ".spvasm")):
                raise ValueError(f"{os.path.basename(source)} is not GLSL")
            output = self.output or self.path(self._default_output(source))
            calls.append(call._replace(source=source, stage=stage, output=output))
        return calls

    def _default_output(self, source: str) -> str:
        if not self._separately or source == STREAM:
            return "a.spv"
        return output_name(os.path.basename(source))


class Glslc(Driver):
    programs = ("glslc",)
    reader = _GlslcArguments
    batches = True
    library = "shaderc"
    optimizer_library = "SPIRV-Tools-opt"

    def recognizes(self, version: str) -> bool:
        return bool(re.search(r"^shaderc\b|^Target: SPIR-V", version, re.MULTILINE))

    def arguments(self, flags: Flags, names: Sequence[str]) -> list[str]:
        debug = ["-g"] if flags.debug else []
        target = [f"--target-env={flags.target_env}"]
        target += [f"--target-spv=spv{flags.target_spv}"] if flags.target_spv else []
        stage = [f"-fshader-stage={flags.stage}"] if flags.stage else []
        options = [*debug, *_LEVELS[flags.optimize], *target, *stage, *flags.extra.split()]
        return ["-I..", *options, "-c", *names]

    def read_messages(self, log: str, job: Job) -> tuple[Diagnostic, ...]:
        return tuple(map(_with_severity, front_end.read_messages(log, job)))

    def refuses_target(self, log: str) -> bool:
        return bool(re.search(r"invalid value .* in '--target-(env|spv)", log))

    def separate(self, names: Sequence[str]) -> list[str]:
        return [word for name in names for word in (name, _SEPARATOR)]

    def split_log(self, log: str) -> list[str]:
        return re.split(rf"^.*{_SEPARATOR}.*\n", log, flags=re.MULTILINE)[:-1]


def _with_severity(found: Diagnostic) -> Diagnostic:
    if found.message.startswith("shaderc: internal error"):  # the optimizer, for one
        return found._replace(severity="error")
    return found
