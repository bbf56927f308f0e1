"""shaderc's `glslc`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.model.jobs import Flags, Job, Message
from shadergen.toolchain.drivers import front_end
from shadergen.toolchain.drivers.driver import Driver

# glslc does not say which input a message about a header belongs to. A file that does not exist,
# named between the inputs, makes it print a line that divides its messages.
_SEPARATOR = "shadergen-separator"
_LEVELS = {"none": [], "performance": ["-O"], "size": ["-Os"]}


class Glslc(Driver):
    programs = ("glslc",)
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

    def read_messages(self, log: str, job: Job) -> tuple[Message, ...]:
        return tuple(map(_with_severity, front_end.read_messages(log, job)))

    def refuses_target(self, log: str) -> bool:
        return bool(re.search(r"invalid value .* in '--target-(env|spv)", log))

    def separate(self, names: Sequence[str]) -> list[str]:
        return [word for name in names for word in (name, _SEPARATOR)]

    def split_log(self, log: str) -> list[str]:
        return re.split(rf"^.*{_SEPARATOR}.*\n", log, flags=re.MULTILINE)[:-1]


def _with_severity(message: Message) -> Message:
    if message.text.startswith("shaderc: internal error"):  # the optimizer, for one
        return message._replace(severity="error")
    return message
