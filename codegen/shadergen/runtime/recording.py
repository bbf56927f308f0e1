"""Calls that are recorded once, and replayed as one submission."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import DeviceError
from shadergen.runtime.backend import Replay
from shadergen.runtime.calls import OpCall
from shadergen.runtime.running import run_call
from shadergen.runtime.tensors import Resource
from shadergen.runtime.work import Dispatch, Work

if TYPE_CHECKING:
    from shadergen.runtime.device import Device


@dataclass(eq=False)
class AttrVariable:
    value: Any


@dataclass
class _RecordedCall:
    """One of `lib.run`, or a copy, has only its work."""

    name: str
    work: Sequence[Work]
    variables: Sequence[AttrVariable] = ()
    prepare: Callable[[], OpCall] | None = None  # with the values that the variables have now
    call: OpCall | None = None
    inputs: Sequence[Resource] = ()
    outputs: Sequence[Resource] = ()

    def take(self, call: OpCall) -> None:
        self.call, self.work = call, call.work(call.tensors.place(self.inputs, self.outputs))

    @property
    def shaders(self) -> list[str]:
        return [each.launch.code.shader.name for each in self.work if isinstance(each, Dispatch)]


class Recording:
    """Other threads wait for the device while its `with` block is open."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._calls: list[_RecordedCall] = []
        self._values: dict[AttrVariable, str] = {}  # as text, since 0.0 equals -0.0
        self._overrides: dict[int, tuple[Mapping[Any, Any], dict[Any, Any]]] = {}  # now, and before
        self._replay: Replay | None = None
        self._is_whole = self._is_encoded = self._was_opened = False
        self._times: Callable[[], list[float]] | None = None

    def __enter__(self) -> Recording:
        with self._device.lock:
            if self._device.recording or self._was_opened:
                raise DeviceError("a recording is made once, and not inside another")
            self._device.lock.acquire()
            self._device.recording, self._was_opened = self, True
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._device.recording, self._is_whole = None, kind is None
        self._device.lock.release()

    def add_fixed(self, name: str, work: Sequence[Work]) -> None:
        self._calls.append(_RecordedCall(name, work))

    def add(
        self,
        prepare: Callable[[], OpCall],
        attrs: Mapping[str, Any],
        overrides: Mapping[Any, Any],
        inputs: Sequence[Resource],
        outputs: Sequence[Resource],
    ) -> None:
        call = prepare()
        self._overrides.setdefault(id(overrides), (overrides, dict(overrides)))
        variables = [value for value in attrs.values() if isinstance(value, AttrVariable)]
        for each in variables:  # one that changes inside the block is read again at the replay
            if self._values.setdefault(each, repr(each.value)) != repr(each.value):
                self._values[each] = ""
        recorded = _RecordedCall(call.op.name, (), variables, prepare, call, inputs, outputs)
        recorded.take(call)
        self._calls.append(recorded)

    def replay(self) -> None:
        """Run it all, and wait. If a variable breaks a condition, nothing runs."""
        device = self._device
        with device.lock:
            device.check_open()
            if not self._is_whole or device.recording:
                raise DeviceError("a recording is replayed after its `with` block has ended well")
            if any(now != before for now, before in self._overrides.values()):
                self._prepare_again(self._calls)
                self._overrides = {n: (now, dict(now)) for n, (now, _) in self._overrides.items()}
            if changed := [v for v, old in self._values.items() if repr(v.value) != old]:
                self._follow(changed)
            self._times = None
            if device.check:
                self._replay_checked()
                return
            replay = self._replay = self._replay or device.backend.replay()
            assert replay
            if not self._is_encoded:
                replay.encode([each for recorded in self._calls for each in recorded.work])
                self._is_encoded = True
            replay.submit()
            self._times = replay.times

    def _follow(self, changed: Sequence[AttrVariable]) -> None:
        self._values.update(dict.fromkeys(changed, ""))  # until all calls have taken them
        self._prepare_again([c for c in self._calls if any(v in changed for v in c.variables)])
        self._values.update({each: repr(each.value) for each in changed})

    def _prepare_again(self, calls: Sequence[_RecordedCall]) -> None:
        self._is_encoded = False
        for recorded in calls:
            if recorded.prepare:
                recorded.take(recorded.prepare())

    def _replay_checked(self) -> None:
        """Call by call, so the times are only the host's."""
        seconds: list[float] = []
        for recorded in self._calls:
            start, count = time.perf_counter(), len(recorded.shaders)
            if recorded.call:
                run_call(recorded.call, recorded.inputs, recorded.outputs)
            else:
                self._device.backend.run(recorded.work, recorded.name)
            seconds += [(time.perf_counter() - start) / max(count, 1)] * count
        self._times = lambda: seconds

    def times(self) -> list[tuple[str, float]]:
        """Each shader of the last replay, with the seconds from the end of the one before."""
        with self._device.lock:
            self._device.check_open()
            if not self._times:
                raise DeviceError("a recording has times once it has been replayed")
            names = [name for recorded in self._calls for name in recorded.shaders]
            return list(zip(names, self._times(), strict=True))
