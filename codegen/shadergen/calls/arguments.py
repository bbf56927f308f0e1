"""Reads the command lines of glslc and glslang. A flag that is not known here is an error."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from shadergen.calls.call import STREAM, Call, program_name, resolve
from shadergen.model import macros
from shadergen.model.settings import TARGET_ENVS, TARGET_SPVS
from shadergen.model.variants import STAGE_NAMES
from shadergen.toolchain.drivers import DRIVERS
from shadergen.toolchain.drivers.driver import output_name


def tool_of(program: str) -> str | None:
    name = program_name(program)
    tools = (tool for tool, driver in DRIVERS.items() if name in map(str.lower, driver.programs))
    return next(tools, None)


def read_calls(command: Sequence[str], directory: str) -> list[Call]:
    """One for each source; none if the command makes no SPIR-V. Raises ValueError."""
    program, *arguments = command
    tool = tool_of(program)
    if tool is None:
        return []
    reader = _READERS[tool](directory, arguments)
    if not reader.no_code.isdisjoint(arguments):
        return []
    if re.search(r"[/\\]", program):
        program = reader.path(program)
    return reader.read(Call(tool, program, directory))


class _Reader:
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

    def take_output(self, word: str) -> bool:
        """Whether the flag is only about what the call writes."""
        raise NotImplementedError

    def take(self, word: str) -> None:
        raise NotImplementedError

    def finish(self, call: Call) -> list[Call]:
        raise NotImplementedError


def _refusal(word: str) -> ValueError:
    return ValueError(f"shadergen cannot honour the flag {word}")


class _Glslc(_Reader):
    no_code = {"--version", "--help", "-h", "--show-limits", "-E", "-M", "-MM"}
    _LEVELS = {"-O": "performance", "-Os": "size", "-O0": "none"}
    _PASSED_ON = re.compile(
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
        elif self._PASSED_ON.fullmatch(word):
            self.pass_on(word)
        elif not (word.startswith("-x") and self.value(word, "-x") == "glsl"):
            raise _refusal(" ".join(self._taken))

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


class _Glslang(_Reader):
    no_code = {"--version", "-v", "-dumpversion", "-dumpfullversion", "--help", "-h", "-E", "-c"}
    _IGNORED = {"-s", "--quiet", "-t", "-l", "--absolute-path", "--enhanced-msgs", "--error-column"}
    _PASSED_ON = re.compile(
        r"-w|--(aml|amb|auto-map-locations|auto-map-bindings|invert-y|iy|nan-clamp|spirv-val"
        r"|keep-uncalled|ku|shift-\w+-binding)"
    )
    _makes_code = False

    def take_output(self, word: str) -> bool:
        if word == "-o":
            self.output = self.path(self.value(word, word))
        elif word == "--depfile":
            self.value(word, word)
        elif word in ("--vn", "--variable-name", "-x"):
            self.fields["as_text"] = word
            if word != "-x":
                self.value(word, word)
        else:
            return False
        return True

    def take(self, word: str) -> None:
        if word in ("-V", "-V100", "-H"):
            self._makes_code = True
        elif word == "--target-env":
            self._makes_code = True
            self.set_target(self.value(word, word))
        elif word in ("--D", "--define-macro"):
            self.define(self.value(word, word))
        elif word.startswith("-D") and word != "-D":  # alone, it means HLSL
            self.define(word.removeprefix("-D"))
        elif word.startswith("-U"):
            self.macros.pop(self.value(word, "-U"), None)
        elif word.startswith("-I"):
            self.include(self.value(word, "-I"))
        elif word == "-S":
            self.set_stage(self.value(word, word))
        elif word in ("-Os", "-Od"):
            self.fields["optimize"] = "size" if word == "-Os" else "none"
        elif word == "-g":
            self.fields["debug"] = True
        elif word == "--stdin":
            self.sources.append((STREAM, ""))
        elif word == "--glsl-version":
            self.value(word, word)
            self.pass_on(word)
        elif self._PASSED_ON.fullmatch(word):
            self.pass_on(word)
        elif word not in self._IGNORED and not (word == "-e" and self.value(word, word) == "main"):
            raise _refusal(" ".join(self._taken))

    def finish(self, call: Call) -> list[Call]:
        if not self._makes_code or not self.sources:  # it only checks them
            return []
        if len(self.sources) > 1:
            raise ValueError("it links several sources, and shadergen compiles one at a time")
        source = self.sources[0][0]
        stage = self.stage or source.removesuffix(".glsl").rpartition(".")[2]
        output = self.output or self.path(f"{stage}.spv")
        return [call._replace(source=source, stage=self.stage, output=output)]


_READERS: dict[str, type[_Reader]] = {"glslc": _Glslc, "glslang": _Glslang}
