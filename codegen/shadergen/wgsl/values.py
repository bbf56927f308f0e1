"""The values of constant and override expressions, and WGSL's arithmetic on them.

What cannot be computed raises ValueError or ArithmeticError, with the reason.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from shadergen.model.terms import Term, compute
from shadergen.registry.sizes import signed
from shadergen.wgsl.syntax import COMPARISONS

ABSTRACT_INT, ABSTRACT_FLOAT = "an abstract integer", "an abstract float"
INTEGERS = (ABSTRACT_INT, "i32", "u32")
FLOATS = (ABSTRACT_FLOAT, "f32", "f16")
_FLOAT_FORMS = {  # the code for `struct`, and the least magnitude that rounds to infinity
    ABSTRACT_FLOAT: ("<d", math.inf),
    "f32": ("<f", 2**128 - 2**103),
    "f16": ("<e", 65520),
}
_RANGES = {ABSTRACT_INT: (-(2**63), 2**63 - 1), "i32": (-(2**31), 2**31 - 1), "u32": (0, 2**32 - 1)}
_MOST_NUMBERS = 65536


class Number(NamedTuple):
    kind: str
    value: Any
    term: Term | None = None  # if an override has a part in it; `value` is then by the defaults

    def as_term(self) -> Term:
        """Formulas have only integers, so what passes through a float keeps its default."""
        return self.term or Term(0 if self.kind in FLOATS else self.value % 2**32)


class Composite(NamedTuple):
    kind: str  # vec, mat, array or struct
    parts: tuple[Value, ...]
    numbers: int
    names: tuple[str, ...] = ()


Value = Number | Composite


def composite(kind: str, parts: Iterable[Value], names: tuple[str, ...] = ()) -> Composite:
    kept, numbers = [], 0
    for part in parts:
        kept.append(part)
        numbers += part.numbers if isinstance(part, Composite) else 1
        if numbers > _MOST_NUMBERS:
            raise ValueError(f"it has more than {_MOST_NUMBERS:,} numbers")
    return Composite(kind, tuple(kept), numbers, names)


def number(kind: str, value: Any) -> Number:
    """Rounds a float to its type, and wraps a concrete integer around."""
    if kind in FLOATS:
        code, too_large = _FLOAT_FORMS[kind]
        if not abs(value) < too_large:
            raise ValueError(f"the result does not fit in {kind}")
        return Number(kind, struct.unpack(code, struct.pack(code, float(value)))[0])
    if kind == "bool":
        return Number(kind, bool(value))
    if kind == ABSTRACT_INT:
        return _exact(kind, value)
    return Number(kind, signed(value % 2**32, 32) if kind == "i32" else value % 2**32)


def _exact(kind: str, value: int) -> Number:
    least, most = _RANGES[kind]
    if not least <= value <= most:
        raise ValueError(f"the value does not fit in {kind}")
    return Number(kind, int(value))


def literal(text: str) -> Number:
    if text in ("true", "false"):
        return Number("bool", text == "true")
    text = text.lower()
    is_hex = text.startswith("0x")
    suffix = text[-1] if text[-1] in ("iuh" if is_hex and "p" not in text else "iufh") else ""
    digits = text.removesuffix(suffix)
    if suffix in ("f", "h") or any(mark in digits for mark in (".p" if is_hex else ".e")):
        kind = {"f": "f32", "h": "f16", "": ABSTRACT_FLOAT}[suffix]
        return number(kind, float.fromhex(digits) if is_hex else float(digits))
    return _exact({"i": "i32", "u": "u32", "": ABSTRACT_INT}[suffix], int(digits, 0))


def scalar_of(value: Value) -> str:
    while isinstance(value, Composite) and value.kind != "struct":
        value = value.parts[0]
    return value.kind


def common_kind(values: Iterable[Value]) -> str:
    kinds = sorted({scalar_of(each) for each in values}, key=_concreteness)
    for kind in kinds:
        _check_automatic(kind, kinds[-1])
    return kinds[-1]


def _concreteness(kind: str) -> tuple[bool, bool, str]:
    return kind != ABSTRACT_INT, kind != ABSTRACT_FLOAT, kind


def _check_automatic(kind: str, to: str) -> None:
    allowed = {ABSTRACT_INT: INTEGERS + FLOATS, ABSTRACT_FLOAT: FLOATS}.get(kind, (kind,))
    if to not in allowed:
        raise ValueError(f"{kind} does not become {to} by itself")


def coerce(value: Value, kind: str) -> Value:
    """The conversion that needs no constructor."""
    _check_automatic(scalar_of(value), kind)
    return convert(value, kind)


def concrete(value: Value) -> Value:
    kind = scalar_of(value)
    return convert(value, {ABSTRACT_INT: "i32", ABSTRACT_FLOAT: "f32"}.get(kind, kind))


def convert(value: Value, kind: str) -> Value:
    if scalar_of(value) == kind:
        return value
    if isinstance(value, Composite):
        return value._replace(parts=tuple(convert(part, kind) for part in value.parts))
    if kind in INTEGERS and value.kind in FLOATS:
        least, most = _RANGES[kind]
        result = Number(kind, max(least, min(int(value.value), most)))
    elif kind in INTEGERS and value.kind == ABSTRACT_INT:
        result = _exact(kind, value.value)
    else:
        result = number(kind, value.value)
    if not value.term:
        return result
    if kind in FLOATS or value.kind in FLOATS:
        return result._replace(term=result.as_term())
    term = compute("ne", value.term, Term(0)) if kind == "bool" else value.term
    return result._replace(term=term)


def each_component(function: Callable[..., Value], values: Sequence[Value]) -> Value:
    """A scalar beside vectors stands for each of their components."""
    composites = [each for each in values if isinstance(each, Composite)]
    if not composites:
        return function(*values)
    count = len(composites[0].parts)
    if any(each.kind != "vec" or len(each.parts) != count for each in composites):
        raise ValueError("only scalars, and vectors of one size, are computed with")
    columns = [each.parts if isinstance(each, Composite) else (each,) * count for each in values]
    return composite("vec", map(function, *columns))


def unified(values: Sequence[Value]) -> list[Value]:
    kind = common_kind(values)
    if any(isinstance(each, Number) and each.term for each in values):
        kind = concrete(Number(kind, 0)).kind
    return [convert(each, kind) for each in values]


def calculate(kind: str, function: Callable[..., Any], *operands: Number, step: str = "") -> Number:
    """`step` is the operator of `registry.sizes` that does the same, if there is one."""
    varies = any(each.term for each in operands)
    try:
        result = number(kind, function(*(each.value for each in operands)))
    except (ValueError, ArithmeticError):
        if not varies:
            raise
        result = number(kind, 0)  # the host may well give other values than the defaults
    if not varies:
        return result
    if not step or operands[-1].kind in FLOATS:
        return result._replace(term=result.as_term())
    terms = [each.as_term() for each in operands]
    bits = 1 if operands[-1].kind == "bool" else 32
    return result._replace(term=compute(step, *terms, bits=bits))


def _divide(a: Any, b: Any) -> Any:
    if not b:
        raise ValueError("it divides by zero")
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _remainder(a: Any, b: Any) -> Any:
    return a - b * math.trunc(_divide(a, b))


# The function, and the step of a formula for unsigned and for signed operands.
_BINARY: dict[str, tuple[Callable[..., Any], str, str]] = {
    "+": (operator.add, "add", "add"),
    "-": (operator.sub, "sub", "sub"),
    "*": (operator.mul, "mul", "mul"),
    "/": (_divide, "div", "s_div"),
    "%": (_remainder, "mod", "s_rem"),
    "<<": (lambda a, b: a << min(b, 64), "shl", "shl"),
    ">>": (operator.rshift, "shr", "s_shr"),
    "&": (operator.and_, "and", "and"),
    "|": (operator.or_, "or", "or"),
    "^": (operator.xor, "xor", "xor"),
    "==": (operator.eq, "eq", "eq"),
    "!=": (operator.ne, "ne", "ne"),
    "<": (operator.lt, "lt", "s_lt"),
    "<=": (operator.le, "le", "s_le"),
}


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in (">", ">="):
        return binary(symbol.replace(">", "<"), right, left)
    function, *steps = _BINARY[{"&&": "&", "||": "|"}.get(symbol, symbol)]

    def component(a: Number, b: Number) -> Number:
        if symbol in ("<<", ">>"):
            a, b = scalar(concrete(a) if b.term else a), scalar(coerce(b, "u32"))
        else:
            a, b = map(scalar, unified((a, b)))
        if a.kind in FLOATS and symbol[0] in "&|^<>" and symbol not in COMPARISONS:
            raise ValueError(f"'{symbol}' does not take {a.kind}")
        kind = "bool" if symbol in COMPARISONS else a.kind
        return calculate(kind, function, a, b, step=steps[a.kind == "i32"])

    return each_component(component, (left, right))


_UNARY: dict[str, tuple[Callable[..., Any], str, tuple[str, ...]]] = {
    "-": (operator.neg, "neg", (ABSTRACT_INT, "i32", *FLOATS)),
    "~": (operator.invert, "not", INTEGERS),
    "!": (operator.not_, "not", ("bool",)),
}


def unary(symbol: str, value: Value) -> Value:
    kind = scalar_of(value)
    if symbol not in _UNARY or kind not in _UNARY[symbol][2]:
        raise ValueError(f"'{symbol}' does not take {kind}")
    function, step, _ = _UNARY[symbol]
    return each_component(lambda each: calculate(kind, function, each, step=step), [value])


def scalar(value: Value) -> Number:
    if isinstance(value, Composite):
        raise ValueError("a scalar is needed")
    return value
