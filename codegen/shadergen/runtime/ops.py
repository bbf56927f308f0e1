"""An op as something to call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.ops.definition import Op
from shadergen.ops.plan import Plan, Shape, compute, plan
from shadergen.ops.shapes import reads
from shadergen.ops.specialization import known_values
from shadergen.registry.internals import overrides_of
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime import arguments
from shadergen.runtime.arrays import DeviceArray, native, raw
from shadergen.runtime.calls import OpCall
from shadergen.runtime.candidates import pin
from shadergen.runtime.device import Device
from shadergen.runtime.launch import specialize
from shadergen.runtime.selection import UNPINNED, Case, Pinned, select, served

_MOST_CALLS = 256
_MOST_SAMPLES = 9
_ENOUGH_SECONDS = 0.5


class Operator:
    """Inputs and then attrs go by position or by name. Several outputs come as a tuple.

    The results are device arrays if any input is one, and NumPy arrays otherwise.
    """

    def __init__(
        self, definition: Op, registry: Registry, device: Device, pinned: Pinned = UNPINNED
    ) -> None:
        self.definition, self._registry, self._device = definition, registry, device
        self._pinned = pinned
        self._variants: dict[tuple[str, ...], Operator] = {}
        self._overrides = overrides_of(registry)
        self._calls: dict[Any, OpCall] = {}
        self._attrs_optional = all(attr.default is not None for attr in definition.attrs)

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        key, arrays, attrs, resident = self._read(positional, named)
        device = self._device
        with device.lock:
            device.check_open()
            call = self._calls.get(key) or self._remember(key, arrays, attrs)
            upload = device.memory.upload
            results = call.run(
                [a.buffer if type(a) is DeviceArray else upload(raw(a)) for a in arrays]
            )
        outputs = results if resident else [result.numpy() for result in results]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def time(self, /, *positional: Any, **named: Any) -> float:
        """The device's seconds for one call, without copies: a median, after a warm-up."""
        key, arrays, attrs, _ = self._read(positional, named)
        device = self._device
        with device.lock:
            device.check_open()
            call = self._calls.get(key) or self._remember(key, arrays, attrs)
            upload = device.memory.upload
            buffers = [a.buffer if type(a) is DeviceArray else upload(raw(a)) for a in arrays]
            call.time(buffers)
            samples: list[float] = []
            while len(samples) < _MOST_SAMPLES and sum(samples) < _ENOUGH_SECONDS:
                samples.append(call.time(buffers))
        return float(np.median(samples))

    def _read(
        self, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Any, list[Any], dict[str, Any], bool]:
        """A call's key in the cache, its arrays and attrs, and whether any is on the device."""
        op, device = self.definition, self._device
        inputs: Sequence[Any] = positional
        attrs: dict[str, Any] = {}
        if named or len(positional) != len(op.inputs) or not self._attrs_optional:
            inputs, given = arguments.bind(op, positional, named)
            attrs = arguments.read_attrs(op, given)

        arrays: list[Any] = []
        resident = False
        # The attrs as text, because 0.0 equals -0.0 and a NaN equals nothing.
        facts: list[Any] = [repr(attrs) if attrs else "", *self._overrides.items()]
        for array in inputs:
            if type(array) is not DeviceArray:
                array = native(array)
            elif array.device is device:
                resident = True
            else:
                name = op.inputs[len(arrays)].name
                hint = "to share one, pass device=lib.device to shadergen.load()"
                raise ValueError(f"{op.name}: {name} is on another device; {hint}")
            arrays.append(array)
            facts += (array.shape, array.dtype)
        return tuple(facts), arrays, attrs, resident

    def _remember(self, key: Any, arrays: list[Any], attrs: Mapping[str, Any]) -> OpCall:
        op, device = self.definition, self._device
        typing = arguments.choose_types(op, (array.dtype.name for array in arrays))
        shapes = {t.name: array.shape for t, array in zip(op.inputs, arrays, strict=True)}
        shaders = self.shaders(typing, Case(shapes, attrs))
        call = self._calls[key] = OpCall(device, op, shaders, typing, shapes, attrs)
        if len(self._calls) > _MOST_CALLS:
            del self._calls[next(iter(self._calls))]
        return call

    def using(self, *names: str) -> Operator:
        """The op with these shaders in place of the look-up's. This operator stays as it is.

        Give one name for each step, or a single name, which replaces the step that it fits.
        """
        if names not in self._variants:
            op, registry, device = self.definition, self._registry, self._device
            pinned = {**self._pinned, **pin(registry, device.profile, op, names)}
            self._variants[names] = Operator(op, registry, device, pinned)
        return self._variants[names]

    def shaders(self, typing: Mapping[str, str], case: Case | None = None) -> list[ShaderInfo]:
        """The shader of each step on this device, given a dtype for each type variable."""
        return select(
            self._registry, self._device.profile, self.definition, typing, case, self._pinned
        )

    def infer(self, /, *shapes: Any, **named: Any) -> dict[str, Shape]:
        """The shape of each output, given the inputs' shapes. None is a size not yet known."""
        case = self._case(shapes, named)
        return self._plan(self._served(case)[0], case).outputs

    def flops(self, /, *shapes: Any, **named: Any) -> int | None:
        """None while a size that the count needs is open, or if the op has no `flops`."""
        case = self._case(shapes, named)
        return self._plan(self._served(case)[0], case).flops

    def prepare(self, /, *shapes: Any, **named: Any) -> None:
        """Create the pipelines for these shapes now, in each dtype that the device can run."""
        op, device, case = self.definition, self._device, self._case(shapes, named)
        with device.lock:
            device.check_open()
            with device.pipelines.all_or_nothing():
                for shaders in self._served(case):
                    steps = self._plan(shaders, case).steps
                    for shader, step in zip(shaders, steps, strict=True):
                        fixed = {
                            n: step.constants[n][0] for n in _specialized(shader, step.constants)
                        }
                        unknown = [name for name, value in fixed.items() if value is None]
                        if None in step.local_size:
                            unknown.append("local_size")
                        if unknown:
                            problem = f"{shader.name} is specialized by {', '.join(unknown)}"
                            raise ValueError(f"{op.name}: {problem}, which needs an open size")
                        self._create(shader, fixed, step.local_size)

    def prepare_shapeless(self) -> None:
        """Create the pipelines that no shape affects, with attrs at their defaults."""
        op = self.definition
        for shaders in served(self._registry, self._device.profile, op, pinned=self._pinned):
            steps = op.for_shaders(shader.name for shader in shaders).steps
            for shader, step in zip(shaders, steps, strict=True):
                values = known_values(op, shaders[0].params, shader.params)
                fed = {n: step.constants[n][0] for n in _specialized(shader, step.constants)}
                formulas = (*fed.values(), *step.local_size)
                if all(name in values for formula in formulas for name, _ in reads(formula)):
                    fixed = dict(zip(fed, compute(op, fed.values(), values), strict=True))
                    self._create(shader, fixed, compute(op, step.local_size, values))

    def _create(self, shader: ShaderInfo, constants: Mapping[str, Any], local_size: Shape) -> None:
        self._device.pipelines.get(*specialize(self._device, shader, constants, local_size))

    def _served(self, case: Case) -> list[list[ShaderInfo]]:
        found = list(
            served(self._registry, self._device.profile, self.definition, case, self._pinned)
        )
        if found:
            return found
        # No dtype can run. To ask for the first one raises the error that says why.
        return [self.shaders(next(self.definition.typings()), case)]

    def _plan(self, shaders: list[ShaderInfo], case: Case) -> Plan:
        op = self.definition.for_shaders(shader.name for shader in shaders)
        return plan(op, *case, [shader.params for shader in shaders])

    def _case(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Case:
        op = self.definition
        inputs, given = arguments.bind(op, positional, named)
        shapes = {
            t.name: arguments.read_shape(
                getattr(shape, "shape", shape), f"{op.name}: {t.name}", open_sizes=True
            )
            for t, shape in zip(op.inputs, inputs, strict=True)
        }
        return Case(shapes, arguments.read_attrs(op, given, open_sizes=True))

    def __repr__(self) -> str:
        return f"<op {arguments.signature(self.definition)}>"


def _specialized(shader: ShaderInfo, constants: Mapping[str, Any]) -> list[str]:
    return [constant.name for constant in shader.spec_constants if constant.name in constants]
