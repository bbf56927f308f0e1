"""The stages of a graphics or ray-tracing pipeline, with one layout for all of them."""

from __future__ import annotations

from .interface import Binding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from .interface import Interface
    from .registry import ShaderInfo

_COMBINED = "combined_image_sampler"


class ProgramBinding(Binding):
    stages: tuple[str, ...]


class ProgramInfo:
    def __init__(self, name: str, shaders: Sequence[ShaderInfo]) -> None:
        self.name = name
        self.shaders = {shader.stage: shader for shader in shaders}
        self.bindings = merged_bindings({shader.stage: shader._interface for shader in shaders})
        self.push_constant_size = max(shader.push_constant_size for shader in shaders)
        self.push_constant_stages = tuple(each.stage for each in shaders if each.push_constants)

    def __repr__(self) -> str:
        return f"<ProgramInfo {self.name}: {', '.join(s.name for s in self.shaders.values())}>"


def shared_type(types: Iterable[str]) -> str:
    """Of a descriptor that serves all of these; empty if none does."""
    distinct = set(types)
    if len(distinct) == 1:
        return distinct.pop()
    return _COMBINED if distinct <= {_COMBINED, "sampled_image", "sampler"} else ""


def merged_bindings(by_stage: Mapping[str, Interface]) -> tuple[ProgramBinding, ...]:
    """One for each place, with the largest block that a stage declares there."""
    places: dict[tuple[int, int], list[tuple[str, Binding]]] = {}
    for stage, interface in by_stage.items():
        for binding in interface.bindings:
            places.setdefault((binding.set, binding.binding), []).append((stage, binding))
    return tuple(_merged(places[place]) for place in sorted(places))


def _merged(uses: Sequence[tuple[str, Binding]]) -> ProgramBinding:
    bindings = [binding for _, binding in uses]
    largest, counts = max(bindings, key=lambda each: each.size), [each.count for each in bindings]
    accesses = {each.access for each in bindings}
    own = {
        "stages": tuple(dict.fromkeys(stage for stage, _ in uses)),
        "type": shared_type(each.type for each in bindings) or largest.type,
        "count": max(counts) if all(counts) else 0,
        "access": accesses.pop() if len(accesses) == 1 else "read_write",
    }
    return ProgramBinding(**{**vars(largest), **own})
