"""The formulas of op definitions: read once, then evaluated here or translated to C++.

A tree is a number, a name, or a list [operator, *operands], so it travels as JSON. An open
size is one that the caller does not know yet; its value is None.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadergen.model.syntax import python_syntax

Tree = Any
SHAPE_FUNCTIONS = ("numel", "rank")
_ARITY = {"min": (2, 16), "max": (2, 16), "ceil_div": (2, 2), "numel": (1, 1), "rank": (1, 1)}
_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.And: "and", ast.Or: "or",
}  # fmt: skip
_MAX_LENGTH = 1000
_MAX_DEPTH = 64


class Formula(NamedTuple):
    text: str
    tree: Tree


def parse(text: str) -> list[Formula]:
    """The comma-separated formulas of a text. Raises ValueError with the reason."""
    source = " ".join(text.replace("&&", " and ").replace("||", " or ").split())
    if len(source) > _MAX_LENGTH:
        raise ValueError(f"it is longer than {_MAX_LENGTH} characters")
    try:
        with python_syntax():
            node = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise ValueError(error.msg) from None
    parts = node.elts if isinstance(node, ast.Tuple) else [node]
    trees = [_tree(part, 0) for part in parts]
    return [Formula(ast.unparse(part), tree) for part, tree in zip(parts, trees, strict=True)]


def _tree(node: ast.expr, depth: int) -> Tree:
    def trees(*nodes: ast.expr) -> list[Tree]:
        return [_tree(child, depth + 1) for child in nodes]

    if depth > _MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    match node:
        case ast.Constant(value=int() | float() as value):
            if abs(value) >= (2**63 if isinstance(value, int) else math.inf):
                raise ValueError("a number in it does not fit in 64 bits")
            return int(value) if isinstance(value, bool) else value
        case ast.Name(id=name):
            return name
        case ast.UnaryOp(op=ast.USub()):
            return ["-", 0, *trees(node.operand)]
        case ast.UnaryOp(op=ast.Not()):
            return ["==", 0, *trees(node.operand)]
        case ast.BinOp() if type(node.op) in _SYMBOLS:
            return [_SYMBOLS[type(node.op)], *trees(node.left, node.right)]
        case ast.BinOp(op=ast.FloorDiv()):
            raise ValueError("write / for //: it divides whole numbers as C does")
        case ast.BoolOp():
            return [_SYMBOLS[type(node.op)], *trees(*node.values)]
        case ast.Compare() if all(type(op) in _SYMBOLS for op in node.ops):
            sides = trees(node.left, *node.comparators)
            tests = [[_SYMBOLS[type(op)], *sides[i : i + 2]] for i, op in enumerate(node.ops)]
            return tests[0] if len(tests) == 1 else ["and", *tests]
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _ARITY:
            least, most = _ARITY[name]
            if not least <= len(node.args) <= most:
                raise ValueError(f"{name}() cannot take {len(node.args)} arguments")
            if name in SHAPE_FUNCTIONS and not isinstance(node.args[0], ast.Name):
                raise ValueError(f"{name}() takes the name of a tensor or of a *list of sizes")
            return [name, *trees(*node.args)]
    raise ValueError(
        f"a formula has numbers, names, + - * / %, comparisons and {', '.join(_ARITY)}"
    )


def names(tree: Tree) -> Iterator[tuple[str, bool]]:
    """Each name that a tree reads, and whether it reads it as a shape."""
    if isinstance(tree, str):
        yield tree, False
    elif isinstance(tree, list):
        if tree[0] in SHAPE_FUNCTIONS:
            yield tree[1], True
        else:
            for operand in tree[1:]:
                yield from names(operand)


class Overflow(ValueError):
    """A whole number left the 64 bits in which the generated C++ computes."""


def _checked(value: Any) -> Any:
    # PyTorch's symbolic integers are left alone: to compare one would constrain its graph.
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Overflow("overflows 64 bits")
    return value


def numel(shape: Sequence[Any]) -> Any:
    """The product of sizes, which is 0 for an empty tensor however large its other sizes are."""
    if any(isinstance(size, int) and size == 0 for size in shape):
        return 0
    count = 1
    for size in shape:
        count = _checked(count * size)
    return count


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return a // b if a * b >= 0 else -(-a // b)  # towards zero


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne, "min": min, "max": max,
    "ceil_div": lambda a, b: -(-a // b),
}  # fmt: skip


def evaluate(tree: Tree, values: Mapping[str, Any]) -> Any:
    """The value; None if it depends on an open size. Raises ZeroDivisionError and Overflow."""
    if not isinstance(tree, list):
        return values[tree] if isinstance(tree, str) else tree
    head = tree[0]
    if head in SHAPE_FUNCTIONS:
        shape = values[tree[1]]
        if head == "rank":
            return len(shape)
        return None if any(size is None for size in shape) else numel(shape)
    if head in ("and", "or"):
        return _evaluate_logic(head, tree[1:], values)
    operands = [evaluate(operand, values) for operand in tree[1:]]
    if any(operand is None for operand in operands):
        return None
    if any(isinstance(operand, float) for operand in operands):
        # As in C. Python itself would compare a whole number with a float exactly.
        operands = [float(each) if isinstance(each, int) else each for each in operands]
    return _checked(_FUNCTIONS[head](*operands))


def _evaluate_logic(head: str, operands: list[Tree], values: Mapping[str, Any]) -> bool | None:
    """One true operand settles an `or`, and one false operand an `and`, even if others are open."""
    settling = head == "or"
    undecided = False
    for operand in operands:
        value = evaluate(operand, values)
        if value is None:
            undecided = True
        elif bool(value) == settling:
            return settling
    return None if undecided else not settling


def is_float(tree: Tree, floats: set[str]) -> bool:
    if isinstance(tree, list):
        keeps_type = tree[0] in ("+", "-", "*", "/", "min", "max")
        return keeps_type and any(is_float(operand, floats) for operand in tree[1:])
    return isinstance(tree, float) or tree in floats


def float_operands(tree: Tree, floats: set[str]) -> Iterator[str]:
    """Each operator that takes only whole numbers but is given a float."""
    if isinstance(tree, list):
        if tree[0] in ("%", "ceil_div") and any(is_float(each, floats) for each in tree[1:]):
            yield tree[0]
        for operand in tree[1:]:
            yield from float_operands(operand, floats)
