"""Chains of feature and property structures, most of them newer than the `vulkan` package."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from shadergen.khronos.vulkan import ChainedStruct
from shadergen.runtime.api import NULL, ffi

_HEADER = "VkBaseOutStructure"


class Chain:
    """Keep it for as long as Vulkan may read `head`."""

    def __init__(self, structs: Iterable[ChainedStruct]) -> None:
        self.head: Any = NULL
        self._links: list[tuple[ChainedStruct, Any, Any]] = []  # with the memory, and its words
        for struct in reversed(list(structs)):
            # In units of 8 bytes, which gives the alignment and the padding of a structure.
            memory = ffi.new("uint64_t[]", ffi.sizeof(_HEADER) // 8 + len(struct.words) // 2 + 1)
            header = ffi.cast(f"{_HEADER}*", memory)
            header.sType, header.pNext = struct.type, self.head
            self.head = header
            self._links.append((struct, memory, ffi.cast("uint32_t*", header + 1)))

    def read(self) -> dict[str, int]:
        return {
            name: words[index]
            for struct, _, words in self._links
            for index, name in enumerate(struct.words)
        }

    def enable_only(self, features: Collection[str]) -> None:
        for struct, _, words in self._links:
            words[0 : len(struct.words)] = [name in features for name in struct.words]
