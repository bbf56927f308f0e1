"""Shows what shaders print with debugPrintfEXT, which the validation layer collects."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shadergen.registry.registry import ShaderInfo

LAYER = "VK_LAYER_KHRONOS_validation"
LAYER_HINT = "`apt install vulkan-validationlayers`, or install the Vulkan SDK"
# Each version of the layer puts some of this before a shader's text.
_PREAMBLE = re.compile(
    r"\A(.*?\| MessageID = \w+ \| ?)?(vkQueueSubmit\w*\(\): +)?(pSubmits\[\d+\] )?(DebugPrintf:\n)?"
)


class Printer:
    def __init__(self) -> None:
        self.lacks_layer = False
        self._muted = self._warned = False

    def show(self, message: str) -> None:
        if not self._muted:
            print(_PREAMBLE.sub("", message).removesuffix("\n"), file=sys.stderr)

    @contextmanager
    def muted(self) -> Iterator[None]:
        """For the repeats of a run, which would print it all again."""
        self._muted = True
        try:
            yield
        finally:
            self._muted = False

    def expect(self, shader: ShaderInfo) -> None:
        """Says so, once, if what a shader prints will be lost."""
        if self.lacks_layer and not self._warned and b"NonSemantic.DebugPrintf" in shader.spirv:
            self._warned = True
            problem = f"{shader.name} calls debugPrintfEXT, which prints nothing without {LAYER}"
            print(f"shadergen: {problem}: {LAYER_HINT}", file=sys.stderr)
