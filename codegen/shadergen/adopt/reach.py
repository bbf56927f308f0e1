"""What the text of a call's source says, with all the headers that it may include."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable

from shadergen.languages.directives import directives, includes
from shadergen.storage import read_or_none
from shadergen.toolchain.drivers.call import Call

# Every compiler for Vulkan 1.2 has these.
_USUAL_EXTENSIONS = re.compile(
    r"all$|GL_(GOOGLE|ARB|OES|KHR_shader_subgroup|KHR_memory_scope|EXT_buffer_reference"
    r"|EXT_shader_(explicit_arithmetic|16bit_storage|8bit_storage|subgroup_extended|atomic_int64)"
    r"|EXT_(control_flow_attributes$|scalar_block_layout|nonuniform_qualifier|debug_printf"
    r"|samplerless|multiview|shader_image_load_formatted|demote_to_helper))"
)


class Reach:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def _texts_of(self, call: Call) -> list[str]:
        paths = [call.source]
        for path in paths:
            if path not in self._texts:
                self._texts[path] = (read_or_none(path) or b"").decode("latin-1").replace("\r", "")
            for include in includes(self._texts[path]):
                folders = (os.path.dirname(path), *call.include_dirs)
                places = (os.path.realpath(os.path.join(each, include.wanted)) for each in folders)
                paths += [each for each in places if each not in paths and os.path.isfile(each)]
        return [self._texts[path] for path in paths]

    def optional_extensions(self, calls: Iterable[Call]) -> list[str]:
        """The newer ones, unless every source asks for them without a condition."""
        sources = {call.source: call for call in calls}
        named, always = set(), Counter[str]()
        for call in sources.values():
            certain = set()
            for text in self._texts_of(call):
                depth = 0
                for name, rest, _, _ in directives(text):
                    depth += name.startswith("if") - (name == "endif")
                    if name == "extension" and (found := re.match(r"GL_\w+", rest)):
                        named.add(found[0])
                        certain.update([] if depth else [found[0]])
            always.update(certain)
        return sorted(
            n for n in named if always[n] < len(sources) and not _USUAL_EXTENSIONS.match(n)
        )
