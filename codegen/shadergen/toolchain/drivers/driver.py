"""What the toolchain asks of each compiler."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence

from shadergen.diagnostics import Diagnostic
from shadergen.model.jobs import Flags, Job
from shadergen.toolchain.drivers.arguments import ArgumentReader


class KnownProgram:
    """A compiler whose calls `--commands`, `adopt` and `wrap` can read."""

    programs: tuple[str, ...]  # the names to look for
    reader: type[ArgumentReader]
    language = "glsl"


class Driver(KnownProgram, ABC):
    """A GLSL compiler. It runs in the folder of its sources, whose parent holds the headers."""

    batches = False  # one process takes many sources, and finishes each before it reads the next
    advice = ""  # a note for every build that had to run it
    library = ""  # how the name of the library starts that does all of its work
    optimizer_library = ""  # the SPIRV-Tools library that does all of its optimizing

    @abstractmethod
    def recognizes(self, version: str) -> bool:
        """Whether this is what it prints for `--version`."""

    @abstractmethod
    def arguments(self, flags: Flags, names: Sequence[str]) -> list[str]:
        """To compile each source to its `output_name`."""

    @abstractmethod
    def read_messages(self, log: str, job: Job) -> tuple[Diagnostic, ...]:
        """The shader's own file goes unnamed, since variants with one source share the result."""

    @abstractmethod
    def refuses_target(self, log: str) -> bool:
        """Whether it stopped before any shader, because it does not know the target."""

    def source_text(self, job: Job) -> str:
        return job.source.text

    def separate(self, names: Sequence[str]) -> list[str]:
        """The inputs of a batch whose log `split_log` can divide."""
        return list(names)

    def split_log(self, log: str) -> list[str]:
        """The part of a separated batch's log for each input that was finished."""
        return []


def output_name(source_name: str) -> str:
    """What `glslc -c` calls it: only the endings of the six oldest stages stay."""
    stem, ending = os.path.splitext(source_name)
    stays = ending in (".comp", ".vert", ".frag", ".geom", ".tesc", ".tese")
    return f"{source_name if stays else stem}.spv"
