"""One driver for each compiler. A new compiler is a file here and a line in the table."""

from __future__ import annotations

from shadergen.toolchain.drivers.driver import Driver
from shadergen.toolchain.drivers.glslang import Glslang
from shadergen.toolchain.drivers.glslc import Glslc

# In the order of preference.
DRIVERS: dict[str, Driver] = {
    "glslc": Glslc(),
    "glslang": Glslang(),
}
