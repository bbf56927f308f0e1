"""Turns what a module declares and does into the features and extensions of a device.

A *need* is a tuple of names, any one of which will do. The first is the one to report.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from shadergen.khronos import spirv, vulkan

Need = tuple[str, ...]
_VERSION = "VK_VERSION_1_"
_VULKAN_MINOR = (0, 1, 1, 1, 2, 2, 3)  # the first Vulkan 1.x that takes each SPIR-V 1.x


class Requirements(NamedTuple):
    features: list[str]
    extensions: list[str]
    alternatives: dict[str, list[str]]
    minor: int  # the least Vulkan 1.x on which these are enough


@lru_cache(maxsize=1024)  # most variants declare the same
def requirements(
    capabilities: tuple[int, ...],
    extensions: tuple[str, ...],
    others: frozenset[Need],
    spirv_minor: int,
    target: int | None,
) -> Requirements:
    """`target` is the Vulkan 1.x that the module was compiled for, if that is known."""
    least = _VULKAN_MINOR[min(spirv_minor, 6)]
    needs = set(others)
    if (spirv_minor, target) == (4, 1):
        needs.add(("VK_KHR_spirv_1_4",))
        least = 1
    # What the tables do not allow stays a requirement, under a name that a profile can list.
    for number in capabilities:
        needs.add(_names(spirv.CAPABILITIES.get(number, ())) or (f"SpvCapability{number}",))
    needs.update(_names(spirv.EXTENSIONS.get(name, ())) or (name,) for name in extensions)
    return resolve(needs, least, max(least, target or 0))


def resolve(needs: Iterable[Need], least: int, target: int) -> Requirements:
    found = _RequirementSet(least, target)
    # A need without a choice goes first, since it may settle one that has a choice.
    for need in sorted(needs, key=lambda need: (len(need), need)):
        found.add(need)
    names = sorted(found.others)
    return Requirements(
        [name for name in names if not _is_extension(name)],
        [name for name in names if _is_extension(name)],
        {name: found.others[name] for name in names if found.others[name]},
        found.minor,
    )


def _names(enables: Iterable[spirv.Enable]) -> Need:
    return tuple(dict.fromkeys(each.name for each in enables))


def _is_extension(name: str) -> bool:
    return name in vulkan.EXTENSIONS or name.startswith("SPV_")


def _minors(names: Iterable[str]) -> list[int]:
    return [int(name.removeprefix(_VERSION)) for name in names if name.startswith(_VERSION)]


@cache
def _providers() -> dict[str, list[str]]:
    """For each feature or property, the versions and extensions of which any one brings it."""
    found: dict[str, list[str]] = {}
    for enables in spirv.CAPABILITIES.values():
        for each in enables:
            found.setdefault(each.name, []).extend(each.requires)
    for struct in vulkan.FEATURE_STRUCTS.values():
        version = [] if struct.since == vulkan.NEVER else [f"{_VERSION}{struct.since}"]
        for name in struct.words:
            found.setdefault(name, []).extend([*version, *struct.extensions])
    return found


class _RequirementSet:
    def __init__(self, least: int, target: int) -> None:
        self.minor = least
        self.others: dict[str, list[str]] = {}  # each required name → those that serve as well
        self._target = target

    def add(self, need: Need, or_else: Iterable[str] = ()) -> None:
        """`or_else` are the names with which a device does not have this need at all."""
        names = [name for name in need if not name.startswith(_VERSION)]
        version = min(_minors(need), default=None)
        # A feature is reported even where the version would do, as a driver may still heed it.
        by_extension = all(map(_is_extension, names[:1]))
        if version is not None and by_extension and (version <= self._target or not names):
            self.minor = max(self.minor, version)
            return
        if not names:
            return
        chosen = min(names, key=self._novelty)
        others = [name for name in dict.fromkeys((*names, *or_else)) if name != chosen]
        self.others[chosen] = [name for name in self.others.get(chosen, others) if name in others]
        if chosen in vulkan.EXTENSIONS:
            for dependency in self._dependencies(chosen):
                self.add(dependency, others)
        else:
            self.add(tuple(_providers().get(chosen, ())), others)

    def _novelty(self, name: str) -> int:
        """Least for a name that is required already, then for a feature of a required extension."""
        if name in self.others:
            return 0
        return 2 if self.others.keys().isdisjoint(_providers().get(name, ())) else 1

    def _dependencies(self, extension: str) -> list[Need]:
        """What must be enabled with it: the choice that adds least to the target version."""

        def cost(choice: tuple[str, ...]) -> tuple[int, int, int]:
            added = [vulkan.EXTENSIONS[name] for name in choice if name in vulkan.EXTENSIONS]
            outside_core = sum(each.core_minor is None for each in added)  # fewer devices have them
            return max([self._target, *_minors(choice)]), outside_core, len(added)

        choices = vulkan.EXTENSIONS[extension].depends
        best = min(choices, key=cost, default=())
        needs: list[Need] = []
        for name in best:
            known = vulkan.EXTENSIONS.get(name)
            if known is None:
                needs.append((name,))
            elif known.of_device:
                version = [] if known.core_minor is None else [f"{_VERSION}{known.core_minor}"]
                needs.append((name, *version, *_stand_ins(name, best, choices)))
        return needs


def _stand_ins(name: str, best: tuple[str, ...], choices: Iterable[tuple[str, ...]]) -> list[str]:
    """The extensions that make another choice when they take the place of this one."""
    kept = set(best) - {name}
    extras = (set(choice) - kept for choice in choices)
    singles = (extra.pop() for extra in extras if len(extra) == 1)
    return [each for each in singles if each != name and each in vulkan.EXTENSIONS]
