"""Op definitions, and their form in a generated registry."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import msgspec

from shadergen.diagnostics import Location, suggest
from shadergen.model.variants import Registration
from shadergen.ops.formulas import Formula
from shadergen.ops.texels import IMAGES
from shadergen.registry.interface import Binding, Interface
from shadergen.registry.internals import op_definitions
from shadergen.registry.registry import Registry

BUFFER = "storage_buffer"
TENSORS = (BUFFER, *IMAGES)  # the descriptors that take one
_OPTIONAL = ("reference", "tolerance", "updates", "draw", "untagged")


class Tensor(NamedTuple):
    name: str
    dtype: str  # a dtype or a type variable
    dims: tuple[Formula, ...]  # a list of sizes, `*S`, has the tree ["*", "S"]

    def dtype_in(self, typing: Mapping[str, str]) -> str:
        return typing.get(self.dtype, self.dtype)

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(dim.text for dim in self.dims)}]"


def spread(dim: Formula) -> str | None:
    """The name of the list of sizes that `*S` stands for; None for a single size."""
    return dim.text[1:] if dim.text.startswith("*") else None


def aliases(binding: Binding) -> list[int | str]:
    """All that a definition may call a descriptor."""
    return [*binding.names, *([binding.binding] if binding.set == 0 else [])]


class Attr(NamedTuple):
    name: str
    type: str  # int, float, bool or shape
    default: Any = None  # None: the caller must give it
    fills: str | None = None  # the input whose element count decides a shape's -1


class ShaderRule(NamedTuple):
    """An entry under `shaders`: what differs from the step, for the shaders that match."""

    pattern: str
    constants: Mapping[str, tuple[Formula, ...]]
    global_size: tuple[Formula, ...] | None  # None: as in the step
    local_size: tuple[Formula, ...] | None
    requires: tuple[Formula, ...]


class Reference(NamedTuple):
    file: str  # as written: relative to the ops file.
    function: str


class Draw(NamedTuple):
    """How `test` and `tune` fill an input. Its formulas may also read `inf` and `nan`."""

    bits: bool = False
    low: Formula | None = None
    high: Formula | None = None
    also: tuple[Formula, ...] = ()
    function: Reference | None = None


class Step(NamedTuple):
    op: str
    bindings: Mapping[str, int | str | None]  # tensor → number or name; None: not bound
    constants: Mapping[str, tuple[Formula, ...]]
    global_size: tuple[Formula, ...]
    local_size: tuple[Formula, ...]
    shaders: tuple[ShaderRule, ...] = ()
    requires: tuple[Formula, ...] = ()  # a shader's own, once its rule is applied

    def rule_for(self, shader: str) -> ShaderRule | None:
        """The first that matches."""
        return next((rule for rule in self.shaders if fnmatchcase(shader, rule.pattern)), None)

    def under(self, rule: ShaderRule | None) -> Step:
        if rule is None:
            return self._replace(shaders=())
        return self._replace(
            constants={**self.constants, **rule.constants},
            global_size=rule.global_size or self.global_size,
            local_size=self.local_size if rule.local_size is None else rule.local_size,
            shaders=(),
            requires=rule.requires,
        )


@dataclass(frozen=True)
class Op:
    name: str
    types: Mapping[str, tuple[str, ...]]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    temporaries: tuple[Tensor, ...]
    attrs: tuple[Attr, ...]
    ranks: Mapping[str, Formula]
    sizes: Mapping[str, Formula]
    requires: tuple[Formula, ...]
    steps: tuple[Step, ...]
    static: tuple[str, ...]
    flops: Formula | None
    backward: str | None
    reference: Reference | None = None
    tolerance: Mapping[str, float] = field(default_factory=dict)  # by dtype
    updates: tuple[str, ...] = ()
    draw: Mapping[str, Draw] = field(default_factory=dict)  # by input
    untagged: tuple[str, ...] = ()  # fixed dtypes that would mislead the look-up
    registers: tuple[tuple[str, Registration], ...] = ()  # each with its shader
    # Where each part was written, by its path in the definition, such as "steps.0.constants".
    places: Mapping[str, Location] = field(default_factory=dict)

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return (*self.inputs, *self.outputs, *self.temporaries)

    @property
    def arguments(self) -> list[str]:
        return [*(tensor.name for tensor in self.inputs), *(attr.name for attr in self.attrs)]

    @property
    def results(self) -> tuple[Tensor, ...]:
        """What a reference returns."""
        by_name = {tensor.name: tensor for tensor in self.inputs}
        return (*self.outputs, *(by_name[name] for name in self.updates))

    def where(self, *path: object) -> Location:
        """Where a part was written; for one that was left out, where its parent was."""
        parts = list(map(str, path))
        while ".".join(parts) not in self.places:
            parts.pop()
        return self.places[".".join(parts)]

    def for_shaders(self, names: Iterable[str]) -> Op:
        """The op as these shaders, one for each step, see it: with their rules applied."""
        op = self
        for index, name in enumerate(names):
            op = op.for_shader(index, name)
        return op

    def for_shader(self, index: int, name: str) -> Op:
        """The op as one shader of the step at `index` sees it."""
        step = self.steps[index]
        return self.under(index, step.rule_for(name)) if step.shaders else self

    def under(self, index: int, rule: ShaderRule | None) -> Op:
        """With a rule of the step at `index` applied, and faults placed where the rule is."""
        steps, places = list(self.steps), dict(self.places)
        steps[index] = steps[index].under(rule)
        if rule is not None:
            prefix = f"steps.{index}.shaders.{rule.pattern}."
            for path, where in self.places.items():
                if path.startswith(prefix):
                    places[f"steps.{index}.{path.removeprefix(prefix)}"] = where
        return replace(self, steps=tuple(steps), places=places)

    def typings(self) -> Iterator[dict[str, str]]:
        """Every typing: a choice of one dtype for each type variable."""
        for choice in itertools.product(*self.types.values()):
            yield dict(zip(self.types, choice, strict=True))

    def typing_for(self, dtypes: tuple[str, ...]) -> dict[str, str] | None:
        """The first typing whose leading type variables have these dtypes."""
        for typing in self.typings():
            if tuple(typing.values())[: len(dtypes)] == dtypes:
                return typing
        return None

    def tags(self, typing: Mapping[str, str]) -> tuple[str, ...]:
        """The dtypes in use, which become look-up tags."""
        chosen = typing.values()
        return tuple(
            each for each in self.dtypes(typing) if each in chosen or each not in self.untagged
        )

    def dtypes(self, typing: Mapping[str, str]) -> tuple[str, ...]:
        fixed = [tensor.dtype for tensor in self.tensors if tensor.dtype not in self.types]
        return tuple(dict.fromkeys([*(typing[name] for name in self.types), *fixed]))

    def bind(self, step: Step, interface: Interface) -> dict[Binding, Tensor]:
        """The tensor for each storage buffer and image of a shader that has one."""
        bound = {}
        for binding in interface.bindings:
            names = aliases(binding)
            listed = [t for t in self.tensors if step.bindings.get(t.name) in names]
            named = [t for t in self.tensors if t.name in names and t.name not in step.bindings]
            if binding.type in TENSORS and (listed or named):
                bound[binding] = (listed or named)[0]
        return bound

    def to_json(self) -> dict[str, Any]:
        """Without `shaders` and the optional keys, it is in the first release's form."""
        data = {**vars(self), "steps": [step[: 6 if step.shaders else 5] for step in self.steps]}
        unused = ["places", "registers", *(key for key in _OPTIONAL if not data[key])]
        return {key: value for key, value in data.items() if key not in unused}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Op:
        return msgspec.convert(data, cls)


def no_such_op(name: str, registry: Registry, defined: Container[str] = ()) -> str:
    """`defined` are the ops of the sources, of which a build may have left some out."""
    hint = suggest(name, op_definitions(registry)) or "ops are defined in *.ops.yaml files"
    if name in defined:
        hint = (
            "keep one with `only`, and name it under `registers` if its params do not register it"
        )
        return f"the op {name!r} is defined, but this build has no shader for it: {hint}"
    if name in registry.table():
        hint = "it has shaders but no definition: write one in a *.ops.yaml file"
    return f"no op named {name!r}; {hint}"
