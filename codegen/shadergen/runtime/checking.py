"""An op's call in the checking mode. The caller holds the lock.

The call runs once with each poison, on copies of its inputs, and one step at a time. A sound
shader leaves its inputs and the guard zones alone, and gives the same results every time.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from shadergen.diagnostics import KernelFault
from shadergen.runtime.arrays import Array, raw
from shadergen.runtime.calls import OpCall, PreparedStep
from shadergen.runtime.guards import (
    POISONS,
    GuardedTensor,
    content_of,
    first_difference,
    measured_places,
)
from shadergen.runtime.images import Image
from shadergen.runtime.tensors import Resource
from shadergen.runtime.work import Span, Work

Contents = list[Array]  # of each tensor's buffer
History = list[Contents]  # at the start, and after each step
# What to compare of a content: one item for each element.
View = Callable[[GuardedTensor, Array], Array]

# Atomics make results vary by themselves. A difference counts only if it repeats this often.
_CONFIRMATIONS = 8


def _bits(tensor: GuardedTensor, content: Array) -> Array:
    return content[: tensor.size].view(f"u{tensor.dtype.itemsize}")


def _nans(tensor: GuardedTensor, content: Array) -> Array:
    """The order of atomics changes the bits of a sum, but does not make it NaN."""
    return np.asarray(np.isnan(content[: tensor.size].view(tensor.dtype)))


class Checker:
    def __init__(self, call: OpCall) -> None:
        self._device, self._name, self._steps = call.device, call.op.name, call.steps
        self._placing, self._zeroed = call.tensors, call.tensors.zeroed
        self._tensors = [GuardedTensor(*each[:3]) for each in call.tensors.slots]
        self._inputs = [at for at in call.tensors.inputs if at not in call.tensors.updated]
        self._results = [*call.tensors.outputs, *call.tensors.updated]

    def run(self, inputs: Sequence[Resource], outputs: Sequence[Resource]) -> None:
        """Raises KernelFault, and then changes nothing."""
        backend, placing = self._device.backend, self._placing
        given = [raw(placing.wrap(at, each).numpy()) for at, each in enumerate(inputs)]
        first = self._trial(self._start(given, POISONS[0]))
        with backend.muted():
            others = [self._trial(self._start(given, which)) for which in POISONS[1:]]
            for at in placing.outputs:
                self._check_written(at, [first, *others])
            for at in self._results:
                for other in others:
                    for view in (_bits, _nans):
                        self._check_independent(at, view, first, other)
        works: list[Work] = []
        for at, target in zip(
            self._results, [*outputs, *(inputs[n] for n in placing.updated)], strict=True
        ):
            placing.copy(at, backend.upload(first[-1][at]), target, works)
        backend.run(works, self._name)

    def _start(self, given: Contents, which: int) -> Contents:
        most = self._device.limits.maxStorageBufferRange
        contents = [tensor.poisoned(which, at, most) for at, tensor in enumerate(self._tensors)]
        for at, content in enumerate(given):
            contents[at][: len(content)] = content
        for at in self._zeroed:
            contents[at][: self._tensors[at].size] = 0
        return contents

    def _trial(self, start: Contents) -> History:
        backend = self._device.backend
        resources = [self._upload(at, content) for at, content in enumerate(start)]
        history = [start]
        for step in self._steps:
            dispatch = step.dispatch(resources)
            bound = dict(dispatch.resources)
            for place in measured_places(step.shader) & step.feeds.keys():
                if isinstance(span := bound[place][0], Span):
                    bound[place] = [span.part(0, self._tensors[step.feeds[place]].guard_start)]
            backend.run([dispatch._replace(resources=bound)], self._name)
            contents = list(history[-1])
            for at in sorted(step.writes):
                contents[at] = self._download(resources[at], start[at])
                self._check_writes(step, at, start[at], contents[at])
            history.append(contents)
        return history

    def _upload(self, at: int, content: Array) -> Resource:
        """An image has no guard zone: Vulkan drops a write outside it."""
        backend, placing = self._device.backend, self._placing
        span = backend.upload(content)
        if not placing.slots[at].format:
            return span
        works: list[Work] = []
        placing.copy(at, span, image := placing.new(at, works), works)
        backend.run(works, self._name)
        return image

    def _download(self, resource: Resource, start: Array) -> Array:
        if isinstance(resource, Image):
            return np.concatenate([raw(resource.numpy()), start[resource.nbytes :]])
        return content_of(self._device.backend, resource)

    def _check_writes(self, step: PreparedStep, at: int, before: Array, after: Array) -> None:
        tensor = self._tensors[at]
        if problem := tensor.overrun(before, after):
            raise self._fault([step], problem)
        if at in self._inputs:
            byte = first_difference(before[: tensor.size], after[: tensor.size])
            if byte is not None:
                raise self._fault([step], f"changed its input {tensor.element(byte)}")

    def _check_written(self, at: int, histories: Sequence[History]) -> None:
        """A result may equal one poison, but not each in its turn."""
        if at in self._zeroed:
            return
        tensor = self._tensors[at]
        kept = [_bits(tensor, each[0][at]) == _bits(tensor, each[-1][at]) for each in histories]
        unwritten = np.flatnonzero(np.all(kept, axis=0))
        if len(unwritten):
            element = tensor.element(int(unwritten[0]) * tensor.dtype.itemsize)
            count = f"{len(unwritten):,} of {len(kept[0]):,} elements"
            writers = [step for step in self._steps if at in step.writes] or self._steps[-1:]
            raise self._fault(writers, f"never wrote {element} (unwritten: {count})")

    def _check_independent(self, at: int, view: View, one: History, other: History) -> None:
        """Raises if the poison decides an output."""
        tensor = self._tensors[at]

        def change(a: History, b: History) -> int | None:
            return first_difference(view(tensor, a[-1][at]), view(tensor, b[-1][at]))

        if change(one, other) is None:
            return
        for history in [one, other] * _CONFIRMATIONS:
            if change(history, self._trial(history[0])) is not None:
                return

        # Swap ever more of one poison for the other, to find the first element that matters.
        def swapped(count: int) -> History:
            return self._trial(self._mixed(one[0], other[0], count))

        counts = range(sum(self._lengths(one[0])))
        count = bisect_left(counts, True, key=lambda n: change(one, swapped(n)) is not None)
        before, after = swapped(count - 1), swapped(count)
        if (index := change(before, after)) is not None:
            raise self._blame(tensor.element(index * tensor.dtype.itemsize), view, before, after)

    def _lengths(self, contents: Contents) -> list[int]:
        return [len(c) // t.dtype.itemsize for t, c in zip(self._tensors, contents, strict=True)]

    def _mixed(self, one: Contents, other: Contents, count: int) -> Contents:
        """`one`, with its first `count` elements from `other`, counted through all buffers."""
        mixed = []
        for at, length in enumerate(self._lengths(one)):
            cut = max(count, 0) * self._tensors[at].dtype.itemsize
            mixed.append(np.concatenate([other[at][:cut], one[at][cut:]]))
            count -= length
        return mixed

    def _blame(self, result: str, view: View, a: History, b: History) -> KernelFault:
        """The two histories start with one element's difference, and end with different results."""
        differences = enumerate(map(first_difference, a[0], b[0]))
        source, byte = next((at, byte) for at, byte in differences if byte is not None)
        tensor = self._tensors[source]

        def spreads(number: int) -> bool:
            for at in self._steps[number].writes:
                each = self._tensors[at]
                old, new = (
                    view(each, a[n][at]) != view(each, b[n][at]) for n in (number, number + 1)
                )
                if (new & ~old).any():
                    return True
            return False

        readers = [n for n, step in enumerate(self._steps) if source in step.reads]
        number = next(filter(spreads, readers), readers[0] if readers else len(self._steps) - 1)
        reader, effect = self._steps[number], f"and {result} depends on it"
        if byte >= tensor.size:
            return self._fault([reader], f"read {tensor.past_the_end(byte)}, {effect}")
        element = tensor.element(byte)
        if writers := [step for step in self._steps[:number] if source in step.writes]:
            problem = f"never wrote {element}, which {reader.shader.name} reads, {effect}"
            return self._fault(writers, problem)
        return self._fault([reader], f"read {element} before it was set, {effect}")

    def _fault(self, steps: Sequence[PreparedStep], problem: str) -> KernelFault:
        shaders = " and ".join(dict.fromkeys(step.shader.name for step in steps))
        return KernelFault(f"{self._name}: {shaders} {problem}")
