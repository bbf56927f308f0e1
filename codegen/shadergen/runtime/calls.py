"""An op made ready for one choice of shaders, shapes and attrs. The caller holds the lock."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.ops.definition import Op, Tensor
from shadergen.ops.fit import block_members
from shadergen.ops.plan import StepPlan, plan
from shadergen.registry.interface import Binding, Member
from shadergen.registry.internals import interface_of
from shadergen.registry.pack import pack
from shadergen.registry.registry import ShaderInfo
from shadergen.runtime.bindings import BindingPoint
from shadergen.runtime.device import Device
from shadergen.runtime.images import Sampler
from shadergen.runtime.launch import block_sizes, make_launch
from shadergen.runtime.tensors import Placement, Resource, Tensors
from shadergen.runtime.work import Dispatch, Launch, Work

_SAMPLER = Sampler()


class PreparedStep(NamedTuple):
    launch: Launch
    blocks: dict[BindingPoint, bytes]  # the uniform ones
    fixed: dict[BindingPoint, list[Any]]  # their buffers, and samplers
    feeds: dict[BindingPoint, int]  # the tensor of each other place
    sampled: set[BindingPoint]
    written: set[BindingPoint]
    reads: set[int]  # tensors
    writes: set[int]

    @property
    def shader(self) -> ShaderInfo:
        return self.launch.code.shader

    def dispatch(self, resources: Sequence[Resource]) -> Dispatch:
        bound = dict(self.fixed)
        for place, at in self.feeds.items():
            bound[place] = [(resources[at], _SAMPLER) if place in self.sampled else resources[at]]
        return Dispatch(self.launch, bound, self.written)


class OpCall(NamedTuple):
    device: Device
    op: Op  # as its shaders see it
    tensors: Tensors
    steps: list[PreparedStep]

    def work(self, placed: Placement) -> list[Work]:
        steps = [step.dispatch(placed.resources) for step in self.steps]
        return [*placed.before, *placed.zeros, *steps, *placed.after]

    def time(self, inputs: Sequence[Resource]) -> float:
        """The device's seconds for one run of all steps, which changes no input.

        Some drivers compile a pipeline in its first run, so do not count that one.
        """
        backend, copies, before = self.device.backend, list(inputs), list[Work]()
        for at in self.tensors.updated:
            copies[at] = self.tensors.new(at, before)
            self.tensors.copy(at, inputs[at], copies[at], before)
        placed = self.tensors.place(copies, None)
        if before := before + placed.before:
            backend.run(before, self.op.name)
        return backend.time(self.work(placed._replace(before=[], after=[])), self.op.name)


def prepare_call(
    device: Device,
    op: Op,
    shaders: Sequence[ShaderInfo],
    typing: Mapping[str, str],
    shapes: Mapping[str, tuple[int, ...]],
    attrs: Mapping[str, Any],
) -> OpCall:
    op = op.for_shaders(shader.name for shader in shaders)
    planned = plan(op, shapes, attrs, [shader.params for shader in shaders])
    bound = [op.bind(step, interface_of(s)) for step, s in zip(op.steps, shaders, strict=True)]
    every = {**shapes, **planned.outputs, **planned.temporaries}
    tensors = Tensors(device, op, typing, every, [use for each in bound for use in each.items()])
    call = OpCall(device, op, tensors, [])
    for step in zip(shaders, planned.steps, bound, strict=True):
        call.steps.append(_prepare_step(call, *step))
    return call


def _prepare_step(
    call: OpCall, shader: ShaderInfo, planned: StepPlan, bound: Mapping[Binding, Tensor]
) -> PreparedStep:
    device, op = call.device, call.op
    constants = shaped_constants(shader, planned.constants)
    least = block_sizes(device, shader, constants, planned.local_size)
    for binding, tensor in bound.items():
        size = call.tensors.slots[op.tensors.index(tensor)].size
        if size < (needed := least[binding.set, binding.binding]) and all(planned.global_size):
            problem = f"its block in {shader.name} has {needed:,}"
            raise ValueError(f"{op.name}: {tensor.name} has {size:,} bytes, but {problem}")
    launch = make_launch(device, shader, constants, planned.global_size, planned.local_size)
    step = PreparedStep(launch, {}, {}, {}, set(), set(), set(), set())
    for binding in interface_of(shader).bindings:
        place = binding.set, binding.binding
        if (count := launch.code.bindings[place].count) != 1:
            raise ValueError(
                f"{op.name}: '{binding.name}' in {shader.name} is an array of {count} "
                "descriptors with these constants, and an op binds only one"
            )
        if binding.type == "uniform_buffer":
            values = {member.name: constants[member.name] for member in binding.members}
            step.blocks[place] = pack(binding.members, values, binding.name)
            step.fixed[place] = [device.backend.upload(step.blocks[place], host=True)]
        elif binding.type == "sampler":
            step.fixed[place] = [_SAMPLER]
        elif binding in bound:
            at = step.feeds[place] = op.tensors.index(bound[binding])
            if binding.type == "combined_image_sampler":
                step.sampled.add(place)
            if binding.access != "read":
                step.written.add(place)
                step.writes.add(at)
            if binding.access != "write":
                step.reads.add(at)
    return step


def shaped_constants(shader: ShaderInfo, flat: Mapping[str, tuple[Any, ...]]) -> dict[str, Any]:
    """An op lists a constant's numbers in a row; a block wants vectors, arrays and structs."""
    shaped = {name: values[0] for name, values in flat.items() if values}
    for member in block_members(interface_of(shader)):
        shaped[member.name] = _shaped(
            member, (*member.array, *member.shape), iter(flat[member.name])
        )
    return shaped


def _shaped(member: Member, lengths: Sequence[int], numbers: Iterator[Any]) -> Any:
    if lengths:
        return [_shaped(member, lengths[1:], numbers) for _ in range(lengths[0])]
    inner = {
        each.name: _shaped(each, (*each.array, *each.shape), numbers) for each in member.members
    }
    return inner or next(numbers)
