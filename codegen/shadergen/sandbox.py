"""Python as templates may use it: no imports, no private names, bounded work.

This guards against accidents and keeps builds reproducible. It is no security boundary.
"""

from __future__ import annotations

import ast
import builtins
import keyword
import operator
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import lru_cache
from typing import Any

from shadergen.diagnostics import limit_hint, suggest
from shadergen.model import sets
from shadergen.model.settings import Limits
from shadergen.model.syntax import python_syntax

_BUILTINS = {
    name: getattr(builtins, name)
    for name in """abs all any bin bool chr dict divmod enumerate filter float format hex int
    isinstance len list map max min oct ord repr reversed round slice sorted str sum tuple zip
    Exception AssertionError KeyError NotImplementedError RuntimeError TypeError
    ValueError""".split()
} | {"set": sets.Set, "frozenset": sets.FrozenSet}
FUNCTIONS = (*_BUILTINS, "range", "pow")
# Frames and code objects lead to everything else, and their attributes have no underscore.
_HIDDEN_ATTRIBUTE = re.compile(r"_|(gi|cr|ag|tb|f|co)_|mro$")
_BANNED: dict[type[ast.AST], str] = {
    ast.Import: "imports",
    ast.ImportFrom: "imports",
    ast.ClassDef: "classes",
    ast.Await: "coroutines",
    ast.Yield: "generators",
    ast.YieldFrom: "generators",
    ast.ExceptHandler: "exception handlers",
}
_GROWING = {ast.Add: "+", ast.Mult: "*", ast.Pow: "**", ast.LShift: "<<"}
_OPERATORS = {"+": operator.add, "*": operator.mul, "**": operator.pow, "<<": operator.lshift}
_IN_PLACE: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.iadd,
    "*": operator.imul,
    "**": operator.ipow,
    "<<": operator.ilshift,
}
_MAX_BITS = 4096


class LimitExceeded(Exception):
    def __init__(self, what: str, limit: str, value: int) -> None:
        super().__init__(f"{what} is over the limit of {value:,}")
        self.hint = limit_hint(limit)


class Budget:
    """The work that one rendering may still do."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._steps = 0

    def reset(self) -> None:
        self._steps = 0

    def step(self, count: int = 1) -> bool:
        self._steps += count
        if self._steps > self._limits.loop_steps:
            raise LimitExceeded("the work done in loops", "loop_steps", self._limits.loop_steps)
        return True

    def each(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.step()
            yield item

    def range(self, *arguments: int) -> range:
        numbers = range(*arguments)
        if numbers[self._limits.loop_steps :]:
            self.step(self._limits.loop_steps + 1)
        return numbers

    def check_size(self, size: int) -> None:
        if size > self._limits.rendered_size:
            raise LimitExceeded("the rendered text", "rendered_size", self._limits.rendered_size)

    def apply(self, symbol: str, left: Any, right: Any, in_place: bool = False) -> Any:
        """An operator that can make a huge value, refused before it does."""
        if isinstance(left, int) and isinstance(right, int):
            if symbol == "**":
                bits = (left.bit_length() - 1) * right
            else:
                bits = left.bit_length() + (right if symbol == "<<" else right.bit_length())
            if bits > _MAX_BITS:
                raise OverflowError(f"the number has more than {_MAX_BITS} bits")
        elif symbol == "*":
            sequence, times = (right, left) if isinstance(left, int) else (left, right)
            if isinstance(sequence, Sized) and isinstance(times, int):
                self.check_size(len(sequence) * times)
        elif isinstance(left, Sized) and isinstance(right, Sized):
            self.check_size(len(left) + len(right))
        elif in_place and isinstance(left, list) and isinstance(right, Iterator):
            right = self.each(right)  # one that reads the growing list would never end
        return (_IN_PLACE if in_place else _OPERATORS)[symbol](left, right)

    def scope(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """The globals in which code from `checked` runs."""
        power = lambda base, exponent: self.apply("**", base, exponent)  # noqa: E731
        return {
            **variables,
            "__builtins__": {**_BUILTINS, "range": self.range, "pow": power},
            "_budget": self,
            "_format_string": _format_string,
            "_set": sets.Set,
            "_giving_views": sets.giving_views,
            "_index": _INDEX,
        }


class _Index:
    """`_INDEX[1:2]` is what stands in the brackets, as a value."""

    def __getitem__(self, index: Any) -> Any:
        return index


_INDEX = _Index()


def _format_string(text: Any) -> str:
    """Refuse `"{0.attribute}".format(...)`, which reads attributes that no check has seen."""
    for _, field, spec, _ in string.Formatter().parse(text):
        if "." in (field or ""):
            raise ValueError("a format string may not read attributes")
        if spec:
            _format_string(spec)
    return str(text)


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


def _augmented(node: ast.AugAssign, symbol: str) -> list[ast.Assign]:
    """`a[i] += b` through the budget. As in Python, `a` and `i` are computed once."""
    statements = []

    def keep(name: str, value: ast.expr) -> ast.Name:
        statements.append(ast.Assign([ast.Name(name, ast.Store())], value, lineno=0))
        return ast.Name(name, ast.Load())

    target = node.target
    if isinstance(target, (ast.Subscript, ast.Attribute)):
        target.value = keep("_owner", target.value)
    if isinstance(target, ast.Subscript):
        index = ast.Subscript(ast.Name("_index", ast.Load()), target.slice, ast.Load())
        target.slice = keep("_key", index)
    value = _call("_budget.apply", ast.Constant(symbol), target, node.value, ast.Constant(True))
    return [*statements, ast.Assign([target], value, lineno=0)]


def _loop_source(source: ast.expr) -> ast.expr:
    """A loop over `d.items()` never holds the view, so Python's own, faster one will do."""
    match source:
        case ast.Call(func=ast.Call(func=ast.Name(id="_giving_views"), args=[method])):
            source.func = method
    return _call("_budget.each", source)


class _Sandboxer(ast.NodeTransformer):
    """Refuses what templates may not do, budgets loops and growth, and gives sets an order."""

    def visit(self, node: ast.AST) -> Any:
        if what := _BANNED.get(type(node)):
            raise SyntaxError(f"{what} are not available in templates")
        name = getattr(node, "id", None) or getattr(node, "arg", None) or getattr(node, "name", "")
        if name and name.startswith("_") and name != "_":
            raise SyntaxError(f"names that start with '_' are not available: {name}")
        if isinstance(node, ast.Attribute) and _HIDDEN_ATTRIBUTE.match(node.attr):
            raise SyntaxError(f"the attribute '{node.attr}' is not available in templates")
        self.generic_visit(node)

        if isinstance(node, (ast.For, ast.comprehension)):
            node.iter = _loop_source(node.iter)
        elif isinstance(node, ast.While):
            node.test = ast.BoolOp(ast.And(), [_call("_budget.step"), node.test])
        elif isinstance(node, ast.Lambda):
            node.body = ast.BoolOp(ast.And(), [_call("_budget.step"), node.body])
        elif isinstance(node, ast.Attribute) and node.attr in ("format", "format_map"):
            node.value = _call("_format_string", node.value)
        elif isinstance(node, ast.Attribute) and node.attr in ("keys", "items"):
            return _call("_giving_views", node) if isinstance(node.ctx, ast.Load) else node
        elif isinstance(node, ast.Set):
            return _call("_set", ast.List(node.elts, ast.Load()))
        elif isinstance(node, ast.SetComp):
            return _call("_set", ast.ListComp(node.elt, node.generators))
        elif isinstance(node, ast.BinOp) and (symbol := _GROWING.get(type(node.op))):
            return _call("_budget.apply", ast.Constant(symbol), node.left, node.right)
        elif isinstance(node, ast.AugAssign) and (symbol := _GROWING.get(type(node.op))):
            return _augmented(node, symbol)
        return node


@lru_cache(maxsize=8192)
def checked(source: str, mode: str = "eval") -> str:
    """The source with the guards added. Raises SyntaxError for what is not allowed."""
    with python_syntax():
        return ast.unparse(_Sandboxer().visit(ast.parse(source.strip(), mode=mode)))


def expression(source: str) -> Any:
    """Code to evaluate in a Budget's scope."""
    with python_syntax():
        return compile(checked(source), "<expression>", "eval")


def is_reserved(name: str) -> bool:
    """Whether an expression takes the name for something other than a variable."""
    return keyword.iskeyword(name) or name in FUNCTIONS or name == "range"


def describe(error: Exception, known: Iterable[str]) -> tuple[str, str]:
    """The message and the hint for whatever a template's code raised."""
    if isinstance(error, NameError) and error.name:
        hint = suggest(error.name, [*known, "True", "False", "None"])
        return f"unknown name '{error.name}'", hint
    if isinstance(error, LimitExceeded):
        return str(error), error.hint
    if isinstance(error, SyntaxError):
        return f"cannot read this expression: {error.msg}", ""
    if isinstance(error, KeyError):
        return f"no entry {error}", ""
    if isinstance(error, RecursionError):
        return "the template calls or includes itself without end", ""
    return str(error) or type(error).__name__, ""
