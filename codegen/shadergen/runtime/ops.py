"""An op as something to call."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from shadergen.ops.definition import Op
from shadergen.ops.plan import Plan, Shape, compute, plan
from shadergen.ops.shapes import reads
from shadergen.ops.specialization import known_values
from shadergen.registry.internals import interface_of, overrides_of, subgroup_size_of, tuned_cases
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime import arguments
from shadergen.runtime.adapting import Adapter
from shadergen.runtime.arrays import raw
from shadergen.runtime.calls import OpCall, prepare_call
from shadergen.runtime.candidates import pin, related
from shadergen.runtime.device import Device
from shadergen.runtime.launch import specialize
from shadergen.runtime.operands import read_inputs, read_outputs, require_fit, resource_of
from shadergen.runtime.recording import AttrVariable
from shadergen.runtime.running import run_call
from shadergen.runtime.selection import UNPINNED, Case, Pinned, misfit, select, served
from shadergen.runtime.tensors import Resource
from shadergen.runtime.work import Launch, Zero

_MOST_CALLS = 256
_MOST_ADAPTERS = 4
_MOST_SAMPLES = 9
_ENOUGH_SECONDS = 0.5


class Operator:
    """Inputs and then attrs go by position or by name. Several outputs come as a tuple.

    The results stay on the device if any input is there, and are NumPy arrays otherwise.
    `out=` takes a device array for each.
    """

    def __init__(
        self, definition: Op, registry: Registry, device: Device, pinned: Pinned = UNPINNED
    ) -> None:
        self.definition, self._registry, self._device = definition, registry, device
        self._pinned = pinned
        self._variants: dict[tuple[str, ...], Operator] = {}
        self._overrides = overrides_of(registry)
        self._calls: dict[Any, OpCall] = {}
        self._adapters: dict[Any, list[Adapter]] = {}  # by all of a call's key but its attrs
        self._attrs_optional = all(attr.default is not None for attr in definition.attrs)
        self._takes_out = "out" not in definition.arguments

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        op, device = self.definition, self._device
        out = named.pop("out", None) if named and self._takes_out else None
        given, attrs = self._bind(positional, named)
        arrays, resident = read_inputs(op, device, given)
        targets = None if out is None else read_outputs(op, device, out, arrays)

        with device.lock:
            device.check_open()
            if device.recording:
                return self._record(arrays, attrs, targets)
            call, inputs = self._call(arrays, attrs), self._upload(arrays)
            if targets:
                require_fit(call, targets)
            results = run_call(call, inputs, targets and list(map(resource_of, targets)))
            wrap = call.tensors.wrap
            for at in call.tensors.updated:
                if isinstance(given[at], np.ndarray):
                    given[at][...] = wrap(at, inputs[at]).numpy()
        found = targets or list(map(wrap, call.tensors.outputs, results))
        return _packed(found if resident or targets else [each.numpy() for each in found])

    def _record(
        self, arrays: list[Any], attrs: Mapping[str, Any], targets: list[Any] | None
    ) -> Any:
        op, recording, call = self.definition, self._device.recording, self._call(arrays, attrs)
        assert recording
        for tensor, array in zip(op.inputs, arrays, strict=True):
            if isinstance(array, np.ndarray):
                problem = "a recording takes only arrays that are on the device"
                raise TypeError(f"{op.name}: {tensor.name}: {problem}; use lib.device.array()")
        if targets is None:  # they hold zeros until the first replay
            made = [call.tensors.new(at, []) for at in call.tensors.outputs]
            self._device.backend.run([Zero(each) for each in made], op.name)
            targets = list(map(call.tensors.wrap, call.tensors.outputs, made))

        def again() -> OpCall:
            require_fit(call := self._call(arrays, attrs), targets)
            return call

        outputs = list(map(resource_of, targets))
        recording.add(again, attrs, self._overrides, self._upload(arrays), outputs)
        return _packed(targets)

    def time(self, /, *positional: Any, **named: Any) -> float:
        """The device's seconds for one call, without copies: a median, after a warm-up."""
        given, attrs = self._bind(positional, named)
        device = self._device
        arrays, _ = read_inputs(self.definition, device, given)
        with device.lock:
            device.check_open()
            call, inputs = self._call(arrays, attrs), self._upload(arrays)
            call.time(inputs)
            samples: list[float] = []
            while len(samples) < _MOST_SAMPLES and sum(samples) < _ENOUGH_SECONDS:
                samples.append(call.time(inputs))
        return float(np.median(samples))

    def _bind(
        self, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        if named or len(positional) != len(self.definition.inputs) or not self._attrs_optional:
            return arguments.bind(self.definition, positional, named)
        return positional, {}

    def _upload(self, arrays: list[Any]) -> list[Resource]:
        upload = self._device.backend.upload
        return [upload(raw(a)) if isinstance(a, np.ndarray) else resource_of(a) for a in arrays]

    def _call(self, arrays: list[Any], attrs: Mapping[str, Any]) -> OpCall:
        if attrs:
            now = {n: v.value if type(v) is AttrVariable else v for n, v in attrs.items()}
            attrs = arguments.read_attrs(self.definition, now)
        facts = (*self._overrides.items(), *[(array.shape, array.dtype) for array in arrays])
        # The attrs as text, because 0.0 equals -0.0 and a NaN equals nothing.
        key = (facts, repr(attrs) if attrs else "")
        if call := self._calls.get(key):
            return call
        for adapter in self._adapters.get(facts, ()):
            if call := adapter.adapt(attrs):
                return call

        op, device = self.definition, self._device
        typing = arguments.choose_types(op, (array.dtype.name for array in arrays))
        case = Case({t.name: a.shape for t, a in zip(op.inputs, arrays, strict=True)}, attrs)
        shapes = {name: tuple(shape) for name, shape in case.shapes.items()}
        call = prepare_call(device, op, self.shaders(typing, case), typing, shapes, attrs)
        _remember(self._calls, key, call)
        if op.attrs:
            tuned = tuned_cases(self._registry, {step.op for step in op.steps}, device.name)
            latest = [Adapter(op, call, case, tuned), *self._adapters.get(facts, ())]
            _remember(self._adapters, facts, latest[:_MOST_ADAPTERS])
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
            with device.backend.all_or_nothing():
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

    def prepare_shapeless(self, only: Container[str] | None = None) -> None:
        """Create the pipelines that no shape affects, with attrs at their defaults."""
        op, registry, profile = self.definition, self._registry, self._device.profile
        choices = [self._pinned]
        if only is not None:  # also those that only some shapes or sizes lead to
            choices = [
                {index: shader}
                for index, step in enumerate(op.steps)
                for shader in (related(registry, op, index) if step.op in registry.table() else ())
                if shader.name in only
                and not misfit(op, index, shader)
                and not profile.lacks(interface_of(shader), subgroup_size_of(shader))
            ]
        for shaders in (s for pins in choices for s in served(registry, profile, op, pinned=pins)):
            steps = op.for_shaders(shader.name for shader in shaders).steps
            for shader, step in zip(shaders, steps, strict=True):
                if only is not None and shader.name not in only:
                    continue
                values = known_values(op, shaders[0].params, shader.params)
                fed = {n: step.constants[n][0] for n in _specialized(shader, step.constants)}
                formulas = (*fed.values(), *step.local_size)
                if all(name in values for formula in formulas for name, _ in reads(formula)):
                    fixed = dict(zip(fed, compute(op, fed.values(), values), strict=True))
                    self._create(shader, fixed, compute(op, step.local_size, values))

    def _create(self, shader: ShaderInfo, constants: Mapping[str, Any], local_size: Shape) -> None:
        code = specialize(self._device, shader, constants, local_size)
        self._device.backend.prepare(Launch(code, b"", (1, 1, 1)))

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


def _packed(results: Sequence[Any]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    cache[key] = value
    if len(cache) > _MOST_CALLS:
        del cache[next(iter(cache))]


def _specialized(shader: ShaderInfo, constants: Mapping[str, Any]) -> list[str]:
    return [constant.name for constant in shader.spec_constants if constant.name in constants]
