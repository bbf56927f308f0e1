"""Khronos's `glslang`. It links all its inputs into one module, so it takes one at a time."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.model.jobs import Flags, Job, Message
from shadergen.toolchain.drivers import front_end
from shadergen.toolchain.drivers.driver import Driver, output_name


class Glslang(Driver):
    programs = ("glslang", "glslangValidator")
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

    def read_messages(self, log: str, job: Job) -> tuple[Message, ...]:
        return front_end.read_messages(log, job)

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
