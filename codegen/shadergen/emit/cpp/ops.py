"""C++ functions for the shapes and work sizes of ops, from the formulas that Python evaluates."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from shadergen.emit.text import quote, render
from shadergen.model.dtypes import DTYPES
from shadergen.model.identifiers import cpp_names, possible_macros
from shadergen.ops import shapes
from shadergen.ops.definition import Attr, Op, Step, spread
from shadergen.ops.formulas import SHAPE_FUNCTIONS, Formula, Tree
from shadergen.ops.shapes import size_names
from shadergen.ops.texels import FORMATS

_TAKEN = ("Shape", "Shaders", "Plan", "Step", "Constant", "detail", "ShaderInfo")
_TYPES = {"int": "std::int64_t", "float": "double", "bool": "bool", "shape": "Shape"}
_METHODS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder",
    "ceil_div": "ceil_div", "min": "least", "max": "most",
}  # fmt: skip
_COMPARISONS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
    "==": "equal_to", "!=": "not_equal_to",
}  # fmt: skip


def function_names(ops: Iterable[str]) -> Mapping[str, str]:
    return cpp_names(ops, _TAKEN)


def header(namespace: str, definitions: Mapping[str, Any], shaders: Collection[str]) -> bytes:
    names = function_names(definitions)
    functions = [
        _OpFunction(Op.from_json(each), names[name], shaders) for name, each in definitions.items()
    ]
    used = (name for f in functions for name in (f.name, *f.names.values()))
    return render(
        "ops.h",
        texels=FORMATS,
        name=namespace,
        functions=functions,
        shielded_namespace=possible_macros([namespace]),
        shielded=possible_macros(used),
    )


class _OpFunction:
    """What the template needs to write one op."""

    def __init__(self, op: Op, name: str, shaders: Collection[str]) -> None:
        self._shaders = shaders
        self.op = op
        self.name = name
        self.names = cpp_names(shapes.own_names(op), (*_TAKEN, "shaders"))
        self.inputs = shapes.input_parts(op)
        self.early, self.late = shapes.split_requires(op)
        self.tags = ", ".join(map(quote, op.tags(next(op.typings()))))
        self._fixed = list(dict.fromkeys(t.dtype for t in op.tensors if t.dtype not in op.types))
        self.fixed_tags = ", ".join(quote(each) for each in self._fixed if each not in op.untagged)

    @property
    def parameters(self) -> str:
        declared = [f"const Shape& {self.names[tensor.name]}" for tensor in self.op.inputs]
        # C++ gives defaults only to the last parameters.
        required = [index for index, attr in enumerate(self.op.attrs) if attr.default is None]
        for index, attr in enumerate(self.op.attrs):
            default = f" = {_default(attr)}" if index > max(required, default=-1) else ""
            declared.append(
                f"[[maybe_unused]] {_TYPES[attr.type]} {self.names[attr.name]}{default}"
            )
        return ", ".join([*declared, "Shaders shaders = {}", "detail::Target _target = {}"])

    @property
    def sizes(self) -> str:
        """The initializers of the sizes that a look-up is given."""
        values = {
            name: f"detail::Math{{}}.numel({self.names[name]})" if is_list else self.code(name)
            for name, is_list in size_names(self.op).items()
        }
        return ", ".join(f"{{{quote(name)}, {value}}}" for name, value in values.items())

    @property
    def types(self) -> list[tuple[str, str]]:
        """For each type variable, then each fixed dtype: its tensors and its dtypes."""
        found = []
        for name, choices in (*self.op.types.items(), *((each, [each]) for each in self._fixed)):
            tensors = (str(at) for at, t in enumerate(self.op.tensors) if t.dtype == name)
            dtypes = (DTYPES[choice] for choice in choices)
            rows = (f"{{{quote(d.name)}, {quote(d.scalar)}, {d.bits // 8}}}" for d in dtypes)
            found.append((", ".join(tensors), ", ".join(rows)))
        return found

    def listed(self, step: Step) -> str:
        """The initializers of a step's `bindings`."""
        rows = []
        for at, tensor in enumerate(self.op.tensors):
            if tensor.name in step.bindings:
                target = step.bindings[tensor.name]
                name = quote(target) if isinstance(target, str) else "nullptr"
                rows.append(f"{{{at}, {name}, {target if isinstance(target, int) else -1}}}")
        return ", ".join(rows)

    def special(self, index: int) -> list[tuple[str, Step]]:
        """For each rule of a step: the test of whether it applies, and the step under it."""
        step, found = self.op.steps[index], []
        for rule in step.shaders:
            if names := [quote(name) for name in self._shaders if step.rule_for(name) is rule]:
                test = f"detail::among(_shaders[{index}], {{{', '.join(names)}}})"
                found.append((test, step.under(rule)))
        return found

    def code(self, tree: Tree, step: int = 0) -> str:
        if isinstance(tree, str):
            if tree in self.names:
                boolean = any(attr.name == tree and attr.type == "bool" for attr in self.op.attrs)
                return f"std::int64_t{{{self.names[tree]}}}" if boolean else self.names[tree]
            return f"_math.param(_shaders[{step}], {quote(tree)})"
        if not isinstance(tree, list):
            return _number(tree)
        head, *operands = tree
        if head in SHAPE_FUNCTIONS:
            return f"_math.{head}({self.names[operands[0]]})"
        first, *rest = (self.code(operand, step) for operand in operands)
        if head in ("and", "or"):
            tests = (f"{operand} != 0" for operand in (first, *rest))
            return f"std::int64_t{{{(' && ' if head == 'and' else ' || ').join(tests)}}}"
        if head in _COMPARISONS:  # through a function, since compilers warn of `N == N`
            return f"std::int64_t{{std::{_COMPARISONS[head]}<>{{}}({first}, {rest[0]})}}"
        for other in rest:
            first = f"_math.{_METHODS[head]}({first}, {other})"
        return first

    def shape(self, dims: Iterable[Formula], step: int = 0) -> str:
        parts = (self.names[n] if (n := spread(d)) else self.code(d.tree, step) for d in dims)
        return f"detail::join({', '.join(parts)})"


def _number(value: Any) -> str:
    return repr(float(value)) if isinstance(value, float) else f"{int(value)}LL"


def _default(attr: Attr) -> str:
    if attr.type == "shape":
        return f"{{{', '.join(map(str, attr.default))}}}"
    return repr(attr.default).lower()
