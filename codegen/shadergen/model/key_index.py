"""Many look-ups in one op, each without a visit to all of its keys."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.model.shaders import ShaderTable
from shadergen.model.verdicts import KeyVerdict, name_missing_features
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import OVERRIDE, asked_tags, decide, split_tags
from shadergen.registry.interface import Interface


class KeyIndex:
    def __init__(self, registry: ShaderTable, op: str) -> None:
        self._shaders = registry.shaders
        self._keys = registry.table[op]
        self._by_tags = {tuple(sorted(split_tags([key]))): key for key in self._keys}
        self._beginnings = {tags[: end + 1] for tags in self._by_tags for end in range(len(tags))}

    def winner(self, tags: Sequence[str], device: DeviceProfile | None = None) -> str | None:
        """Only the override, or a key whose tags were all asked for, can win."""
        subsets: list[tuple[str, ...]] = [()]
        for tag in sorted(asked_tags(tags, device)):
            longer = [(*subset, tag) for subset in subsets]
            subsets += [subset for subset in longer if subset in self._beginnings]
        possible = [
            self._by_tags[each] for each in (*subsets, (OVERRIDE,)) if each in self._by_tags
        ]
        return decide({key: self._keys[key] for key in possible}, tags, self._needs, device)[0]

    def verdicts(self, tags: Sequence[str], device: DeviceProfile | None) -> list[KeyVerdict]:
        _, verdicts = decide(self._keys, tags, self._needs, device)
        return name_missing_features(verdicts, tags, device)

    def _needs(self, name: str) -> tuple[Interface, int]:
        shader = self._shaders[name]
        return shader.interface, shader.subgroup_size
