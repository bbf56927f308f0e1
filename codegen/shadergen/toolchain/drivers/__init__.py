"""One driver for each compiler. A new compiler is a file here and a line in the table."""

from __future__ import annotations

import re
from collections.abc import Sequence

from shadergen.toolchain.drivers.call import Call, program_name, resolve
from shadergen.toolchain.drivers.driver import Driver, KnownProgram
from shadergen.toolchain.drivers.glslang import Glslang
from shadergen.toolchain.drivers.glslc import Glslc
from shadergen.toolchain.drivers.slangc import Slangc

# In the order of preference.
DRIVERS: dict[str, Driver] = {
    "glslc": Glslc(),
    "glslang": Glslang(),
}
KNOWN: dict[str, KnownProgram] = {**DRIVERS, "slangc": Slangc()}


def tool_of(program: str) -> str | None:
    name = program_name(program)
    tools = (tool for tool, driver in KNOWN.items() if name in map(str.lower, driver.programs))
    return next(tools, None)


def read_calls(command: Sequence[str], directory: str) -> list[Call]:
    """One for each source; none if the command makes no SPIR-V. Raises ValueError."""
    program, *arguments = command
    tool = tool_of(program)
    if tool is None:
        return []
    if re.search(r"[/\\]", program):
        program = resolve(directory, program)
    return KNOWN[tool].reader(directory, arguments).read(Call(tool, program, directory))
