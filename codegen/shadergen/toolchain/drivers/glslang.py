"""Khronos's `glslang`. It links all its inputs into one module, so it takes one at a time."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.model.jobs import Flags, Job, Message
from shadergen.toolchain.drivers import front_end
from shadergen.toolchain.drivers.driver import Driver, output_name


class Glslang(Driver):
    programs = ("glslang", "glslangValidator")
    speaks_on_stdout = True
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
        text = job.source.text
        if not job.headers:
            return text
        # The #version that counts is the one outside any comment.
        blanked = re.sub(r"/\*.*?\*/|//[^\n]*", _blank, text, flags=re.DOTALL)
        if not (version := re.search(r"#[ \t]*version\b[^\n]*\n", blanked)):
            return text
        line = text.count("\n", 0, version.end()) + 1
        enable = f"#extension GL_GOOGLE_include_directive : enable\n#line {line}\n"
        return text[: version.end()] + enable + text[version.end() :]


def _blank(comment: re.Match[str]) -> str:
    return re.sub(".", " ", comment[0])
