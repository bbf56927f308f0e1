"""Khronos's `glslang`. It links all its inputs into one module, so it takes one at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.model.jobs import Flags, Job
from shadergen.toolchain.drivers import front_end
from shadergen.toolchain.drivers.arguments import ArgumentReader
from shadergen.toolchain.drivers.call import STREAM, Call
from shadergen.toolchain.drivers.driver import Driver, output_name


class _GlslangArguments(ArgumentReader):
    no_code = {"--version", "-v", "-dumpversion", "-dumpfullversion", "--help", "-h", "-E", "-c"}
    _IGNORED = {"-s", "--quiet", "-t", "-l", "--absolute-path", "--enhanced-msgs", "--error-column"}
    _PASSED_ON = (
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
                self.fields["variable"] = self.value(word, word)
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
        elif word in ("-gV", "-gVS"):
            self.fields["debug"] = True
            self.pass_on(word)
        elif word == "--stdin":
            self.sources.append((STREAM, ""))
        elif word == "--glsl-version":
            self.value(word, word)
            self.pass_on(word)
        elif re.fullmatch(self._PASSED_ON, word):
            self.pass_on(word)
        elif word not in self._IGNORED and not (word == "-e" and self.value(word, word) == "main"):
            raise self.refusal()

    def finish(self, call: Call) -> list[Call]:
        if not self._makes_code or not self.sources:  # it only checks them
            return []
        if len(self.sources) > 1:
            raise ValueError("it links several sources, and shadergen compiles one at a time")
        source = self.sources[0][0]
        stage = self.stage or source.removesuffix(".glsl").rpartition(".")[2]
        output = self.output or self.path(f"{stage}.spv")
        return [call._replace(source=source, stage=self.stage, output=output)]


class Glslang(Driver):
    programs = ("glslang", "glslangValidator")
    read_messages = staticmethod(front_end.read_messages)
    reader = _GlslangArguments
    advice = "glslang starts anew for each shader; glslc (or --compiler pinned) is far faster"

    def recognizes(self, version: str) -> bool:
        return "Glslang Version" in version

    def arguments(self, flags: Flags, names: Sequence[str]) -> list[str]:
        (name,) = names
        debug = ["-g"] if flags.debug else []
        # Before version 16, glslang's only optimizing switch is the one for size.
        level = [] if flags.optimize == "none" else ["-Os"]
        target = ["-V", "--target-env", flags.target_env]
        target += ["--target-env", f"spirv{flags.target_spv}"] if flags.target_spv else []
        stage = ["-S", flags.stage] if flags.stage else []
        options = [*debug, *level, *target, *stage, *flags.extra.split()]
        return ["-I..", *options, "-o", output_name(name), name]

    def refuses_target(self, log: str) -> bool:
        return "--target-env expected one of" in log

    def source_text(self, job: Job) -> str:
        """glslang takes `#include` only with an extension."""
        from shadergen.languages.directives import version_line

        text = job.source.text
        if not job.headers or not (version := version_line(text)):
            return text
        head, body = text[: version.end + 1], text[version.end + 1 :]
        line = head.count("\n") + 1
        return f"{head}#extension GL_GOOGLE_include_directive : enable\n#line {line}\n{body}"
