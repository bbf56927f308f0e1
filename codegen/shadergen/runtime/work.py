"""What a device is asked to do, in a form that is the same for every backend."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from shadergen.registry.interface import Binding
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.bindings import BindingPoint

if TYPE_CHECKING:
    from shadergen.runtime.images import Image


def padded(size: int) -> int:
    """Whole vec4s, so that a shader may read the last elements four at a time; and never 0."""
    return (size + 15) // 16 * 16 if size else 16


class Span(NamedTuple):
    """Some bytes of a buffer. That lives for as long as a span refers to it."""

    storage: Any  # the backend's
    offset: int
    size: int

    def part(self, start: int, size: int) -> Span:
        return Span(self.storage, self.offset + start, size)


class SpecializedShader:
    def __init__(
        self,
        shader: ShaderInfo,
        values: dict[int, bytes],
        local_size: Sequence[int],
        bindings: Mapping[BindingPoint, Binding],
    ) -> None:
        """`values` has the specialization constants by id."""
        self.shader, self.values = shader, values
        self.local_size, self.bindings = local_size, bindings
        self.compiled: Any = None  # for the backend to keep


class Launch(NamedTuple):
    """A dispatch with all worked out but its resources."""

    code: SpecializedShader
    push: bytes
    groups: Sequence[int]


class Dispatch(NamedTuple):
    launch: Launch
    # For each descriptor a Span, an Image, a Sampler, or (Image, Sampler).
    resources: Mapping[BindingPoint, Sequence[Any]]
    written: Collection[BindingPoint]


class Zero(NamedTuple):
    target: Span | Image


class Copy(NamedTuple):
    source: Span | Image
    target: Span | Image
    size: int


Work = Dispatch | Zero | Copy


def overlap(a: Span | Image, b: Span | Image) -> bool:
    if a.storage is not b.storage:
        return False
    if isinstance(a, Span) and isinstance(b, Span):
        return a.offset < b.offset + b.size and b.offset < a.offset + a.size
    return True


def _uses(work: Work) -> Iterator[tuple[Span | Image, bool]]:
    """What it reaches, and whether it writes there."""
    if not isinstance(work, Dispatch):
        yield work.target, True
        yield from [(work.source, False)] if isinstance(work, Copy) else ()
        return
    for place, items in work.resources.items():
        for item in items:
            item = item[0] if type(item) is tuple else item
            if hasattr(item, "storage"):
                yield item, place in work.written


def barriers(works: Sequence[Work]) -> list[bool]:
    """For each, whether it must wait for those before it."""
    if len(works) < 2:
        return [False] * len(works)
    found: list[bool] = []
    pending: dict[int, list[tuple[Span | Image, bool]]] = {}  # since the last barrier
    for work in works:
        uses = list(_uses(work))
        found.append(
            any(
                (writes or wrote) and overlap(resource, earlier)
                for resource, writes in uses
                for earlier, wrote in pending.get(id(resource.storage), ())
            )
            or _is_opaque(work)
            or (bool(found) and _is_opaque(works[len(found) - 1]))
        )
        if found[-1]:
            pending = {}
        for use in uses:
            pending.setdefault(id(use[0].storage), []).append(use)
    return found


def _is_opaque(work: Work) -> bool:
    """A shader that takes addresses may reach any buffer."""
    features = work.launch.code.shader.required_features if isinstance(work, Dispatch) else ()
    return "bufferDeviceAddress" in features
