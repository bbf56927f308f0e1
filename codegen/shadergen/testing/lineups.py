"""Which shaders are tested for an op. A lineup is a shader for each of the op's steps."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.dispatch import decide
from shadergen.registry.interface import Interface
from shadergen.registry.internals import interface_of, subgroup_size_of
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime.candidates import DEVICE, OTHER_OP, candidates
from shadergen.runtime.selection import Typing
from shadergen.runtime.simulated import simulator_profile

Lineup = tuple[ShaderInfo, ...]


class OpShaders(NamedTuple):
    """The shaders of an op for one choice of dtypes."""

    op: Op
    typing: Typing
    usable: list[list[ShaderInfo]]  # for each step, in the look-up's order
    registered: list[list[ShaderInfo]]  # those of them that a look-up could give
    lacking: dict[str, str]  # shader → why the device cannot run it
    unfit: dict[str, str]  # shader → why it does not fit the op with these dtypes

    def lineups(self) -> list[Lineup]:
        """The first shader of each step, and then that with one shader replaced."""
        if not all(self.usable):
            return []
        first = tuple(shaders[0] for shaders in self.usable)
        others = [
            tuple(other if old is shaders[0] else old for old in first)
            for shaders in self.usable
            for other in shaders[1:]
        ]
        return list(dict.fromkeys([first, *others]))


def shaders_of(
    registry: Registry, device: DeviceProfile | None, ops: Mapping[str, Op], op: Op, typing: Typing
) -> OpShaders:
    """The simulator runs those that the device cannot."""
    profile = simulator_profile()
    result = OpShaders(op, typing, [], [], {}, {})
    for index, step in enumerate(op.steps):
        keys, usable = registry.table()[step.op], []
        for shader, kind, why in candidates(registry, profile, op, index, typing):
            ours = shader.name in keys.values() or step.op in _meant_for(registry, ops, shader)
            if kind == OTHER_OP or not ours:
                continue
            if kind:
                (result.lacking if kind == DEVICE else result.unfit)[shader.name] = why
            else:
                usable.append(shader)
        orders = (
            _ranked(registry, p, keys, op.tags(typing), usable) for p in (device, profile) if p
        )
        ranked = list(dict.fromkeys(itertools.chain(*orders)))
        result.registered.append(ranked)
        result.usable.append(list(dict.fromkeys([*ranked, *usable])))
    return result


def _ranked(
    registry: Registry,
    profile: DeviceProfile,
    keys: Mapping[str, str],
    tags: tuple[str, ...],
    usable: list[ShaderInfo],
) -> Iterator[ShaderInfo]:
    """What the look-up gives without tuning, then what it gives without that one, and so on."""

    def needs(name: str) -> tuple[Interface, int]:
        return interface_of(registry.shader(name)), subgroup_size_of(registry.shader(name))

    left = {key: name for key, name in keys.items() if registry.shader(name) in usable}
    while winner := decide(left, tags, needs, profile)[0]:
        yield registry.shader(winner)
        left = {key: name for key, name in left.items() if name != winner}


def _meant_for(registry: Registry, ops: Mapping[str, Op], shader: ShaderInfo) -> list[str]:
    """One template may serve several ops. An unregistered variant is meant for those that name it
    under `shaders`, and among them for those whose own variant has the nearest parameters."""
    table = registry.table()
    if owners := [owner for owner, keys in table.items() if shader.name in keys.values()]:
        return owners

    def distance(owner: str) -> float:
        others = map(registry.shader, table[owner].values())
        siblings = [other.params for other in others if other.template == shader.template]
        differences = (
            sum(params.get(name) != value for name, value in shader.params.items())
            for params in siblings
        )
        return min(differences, default=math.inf)

    naming = [s.op for op in ops.values() for s in op.steps if s.rule_for(shader.name)]
    distances = {owner: distance(owner) for owner in naming or table}
    return [owner for owner, each in distances.items() if each == min(distances.values())]
