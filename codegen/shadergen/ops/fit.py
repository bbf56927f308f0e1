"""Whether a shader can serve a step of an op. The build, the runtime and tuning all ask."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shadergen.diagnostics import suggest
from shadergen.model.dtypes import DTYPES
from shadergen.ops import shapes
from shadergen.ops.definition import TENSORS, Op, spread
from shadergen.ops.formulas import is_float
from shadergen.ops.texels import IMAGES, formats_for
from shadergen.registry.interface import Interface, Member
from shadergen.registry.pack import axes, width

Problem = tuple[str, tuple[object, ...], str]  # what, the path in the definition, a hint


def block_members(interface: Interface) -> list[Member]:
    """The constants that must be fed. Specialization constants have defaults."""
    uniforms = [b for b in interface.bindings if b.type == "uniform_buffer"]
    return [*interface.push_constants, *(member for block in uniforms for member in block.members)]


def numbers_of(member: Member, start: int = 0) -> Iterator[tuple[int, str]]:
    """The offset and the type of each, in the order in which an op lists them."""
    steps = ([stride * n for n in range(length)] for length, stride in axes(member))
    for offset in (start + member.offset + sum(each) for each in itertools.product(*steps)):
        if not member.members:
            yield offset, member.scalar
        for inner in member.members:
            yield from numbers_of(inner, offset)


def constant_names(interface: Interface) -> list[str]:
    specialized = [constant.name for constant in interface.spec_constants if constant.name]
    return [*(member.name for member in block_members(interface)), *specialized]


def problems(
    op: Op, index: int, interface: Interface, params: Mapping[str, Any], compute: bool
) -> Iterator[Problem]:
    """Why a shader cannot serve the step at `index`, whatever the dtypes are."""
    if not compute:
        yield "it is not a compute shader", ("steps", index), ""
        return
    yield from _buffer_problems(op, index, interface)
    yield from _constant_problems(op, index, interface)
    yield from _parameter_problems(op, index, params)


def _buffer_problems(op: Op, index: int, interface: Interface) -> Iterator[Problem]:
    step, at = op.steps[index], ("steps", index)
    bound = op.bind(step, interface)
    kept = [tensor for tensor in op.inputs if tensor.name not in op.updates]
    taken = {(binding.set, binding.binding) for binding in bound}
    for binding in interface.bindings:
        kind = "image" if binding.type in IMAGES else "buffer"
        hint = "ops take single buffers and images; use lib.run()"
        if binding.type not in (*TENSORS, "uniform_buffer", "sampler") or binding.count != 1:
            what = binding.type if binding.count == 1 else "descriptor array"
            yield f"'{binding.name}' is a {what}", at, hint
        elif kind == "image" and binding.dim not in ("2D", "3D"):
            yield f"'{binding.name}' is a {binding.dim} image", at, "ops take 2D and 3D ones"
        elif binding.type in TENSORS and (binding.set, binding.binding) not in taken:
            name = binding.names[-1] if binding.names else ""
            hint = suggest(name, (t.name for t in op.tensors if t not in bound.values()))
            yield f"no tensor is bound to its {kind} '{name}' (binding {binding.binding})", at, hint
        elif binding in bound and _dense_size(binding.members) is None:
            problem = f"its buffer for '{bound[binding].name}' has padding, and tensors have none"
            yield problem, at, "avoid vec3 and std140 there, or use the scalar layout"
        elif bound.get(binding) in kept and binding.access == "write":
            name = bound[binding].name
            hint = f"if the op changes it in place, write `updates: [{name}]`"
            yield f"the input '{name}' is bound to a writeonly {kind}", ("inputs", name), hint
        if binding in bound and binding.dim in ("2D", "3D"):
            tensor, rank = bound[binding], int(binding.dim[0]) + 1
            if len(tensor.dims) != rank and not any(map(spread, tensor.dims)):
                hint = f"give it the shape [{'depth, ' * (rank == 4)}height, width, channels]"
                yield f"'{tensor.name}' is {tensor}, but its image is {binding.dim}", at, hint


def _constant_problems(op: Op, index: int, interface: Interface) -> Iterator[Problem]:
    step, at = op.steps[index], ("steps", index)
    floats = {attr.name for attr in op.attrs if attr.type == "float"}
    wanted = [(m.name, [scalar for _, scalar in numbers_of(m)]) for m in block_members(interface)]
    wanted += [(c.name, [c.type]) for c in interface.spec_constants if c.name in step.constants]
    for name, scalars in wanted:
        path, given = (*at, "constants", name), step.constants.get(name)
        whole = [
            s
            for s, f in zip(scalars, given or (), strict=False)
            if "float" not in s and is_float(f.tree, floats)
        ]
        if not all(scalars):
            yield (
                f"its constant '{name}' is no number",
                path,
                "ops feed numbers, vectors and arrays",
            )
        elif given is None:
            yield (
                f"nothing feeds its constant '{name}'",
                path,
                f"add `{name}: FORMULA` to constants",
            )
        elif len(given) != len(scalars):
            yield f"'{name}' takes {len(scalars)} values, not {len(given)}", path, ""
        elif whole:
            yield f"'{name}' is of type {whole[0]}, but its formula gives a float", path, ""

    sized = interface.local_size_ids[: len(step.local_size)]
    for constant in interface.spec_constants:
        if constant.id in sized and constant.name in step.constants:
            problem = f"both local_size and the constant '{constant.name}' set its workgroup size"
            yield problem, (*at, "constants", constant.name), "drop one of them"


def _parameter_problems(op: Op, index: int, params: Mapping[str, Any]) -> Iterator[Problem]:
    own = shapes.own_names(op)
    formulas = shapes.step_formulas(op, index)
    if index == 0:  # formulas outside the steps read the parameters of the first step's shader
        formulas += shapes.op_formulas(op)
    for formula, place in formulas:
        for name, _ in shapes.reads(formula):
            if name not in own and name not in params:
                problem = f"'{name}' is no size, attr or parameter"
                yield problem, place, suggest(name, [*own, *params])
            elif name not in own and not isinstance(params[name], int):
                yield f"its parameter {name} is not a whole number", place, ""


def tensor_problems(op: Op, candidates: Sequence[Sequence[Interface]]) -> Iterator[Problem]:
    """Each tensor must be bound, and written before it is read, whichever shader a step gets."""
    bound: set[str] = set()
    inputs = {tensor.name for tensor in op.inputs}
    written = inputs - set(op.updates)
    kinds: dict[str, set[bool]] = {}  # tensor → whether it is an image, where all steps agree
    early: dict[str, int] = {}  # tensor → the first step that reads it unwritten
    for index, (step, interfaces) in enumerate(zip(op.steps, candidates, strict=True)):
        uses = [op.bind(step, interface) for interface in interfaces]
        bound_by_each = [{tensor.name for tensor in use.values()} for use in uses]
        written_by_each = [
            {tensor.name for binding, tensor in use.items() if binding.access != "read"}
            for use in uses
        ]
        left_out = {name for name, target in step.bindings.items() if target is None}
        bound |= set.intersection(*bound_by_each) | (left_out & inputs)
        written |= set.intersection(*written_by_each)
        for name in set.union(*bound_by_each) - written - inputs:
            early.setdefault(name, index)
        for name in set.union(*bound_by_each):
            own = {b.type in IMAGES for use in uses for b, t in use.items() if t.name == name}
            kinds[name] = kinds.get(name, own) & own
    for section in ("inputs", "outputs", "temporaries"):
        for name in (tensor.name for tensor in getattr(op, section)):
            if name not in bound:
                hint = f"name a buffer '{name}', or write `bindings: {{{name}: NUMBER}}`"
                yield f"the tensor '{name}' is not bound to any buffer", (section, name), hint
            elif name not in written:
                yield f"nothing writes '{name}', since its buffer is readonly", (section, name), ""
            elif not kinds.get(name, {True}):
                yield (
                    f"'{name}' is an image in one step and a buffer in another",
                    (section, name),
                    "",
                )
            elif name in early:
                yield f"this step reads '{name}' before any writes it", ("steps", early[name]), ""


def type_problem(op: Op, index: int, interface: Interface, typing: Mapping[str, str]) -> str:
    for binding, tensor in op.bind(op.steps[index], interface).items():
        dtype = DTYPES[tensor.dtype_in(typing)]
        if binding.type in IMAGES and not formats_for(binding, dtype):
            held = binding.format or f"{binding.scalar} texels"
            return f"'{tensor.name}' is {dtype.name}, but its image holds {held}"
        for leaf in _leaves(binding.members):
            if leaf.scalar != dtype.scalar:
                return f"'{tensor.name}' is {dtype.name}, but its buffer holds {leaf.type}"
    return ""


def _leaves(members: tuple[Member, ...]) -> Iterator[Member]:
    for member in members:
        yield from _leaves(member.members) if member.members else [member]


def _dense_size(members: tuple[Member, ...]) -> int | None:
    """The bytes that the members take; None if there is padding between their numbers."""
    end = 0
    for member in members:
        size = _dense_size(member.members) if member.members else width(member.scalar)
        if size is None or member.offset != end:
            return None
        for length, stride in sorted(axes(member), key=lambda axis: axis[1]):
            if stride != size:
                return None
            size *= length
        end += size
    return end
