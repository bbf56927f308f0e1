"""The constructors and built-in functions that constant and override expressions may call."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from shadergen.wgsl import values
from shadergen.wgsl.types import Type
from shadergen.wgsl.values import Composite, Number, Value, binary, calculate, composite, unary

_ZERO = Number(values.ABSTRACT_INT, 0)
_WORD = Number("u32", 32)
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(math, name)
        for name in """acos acosh asin asinh atan atan2 atanh ceil cos cosh degrees exp floor log2
        pow radians sin sinh sqrt tan tanh trunc""".split()
    },
    "exp2": lambda x: 2.0**x,
    "fma": lambda a, b, c: a * b + c,
    "fract": lambda x: x - math.floor(x),
    "inverseSqrt": lambda x: 1 / math.sqrt(x),
    "log": lambda x: math.log(x),
    "mix": lambda a, b, t: a * (1 - t) + b * t,
    "quantizeToF16": lambda x: values.number("f16", x).value,
    "round": lambda x: round(x),
    "saturate": lambda x: min(max(x, 0), 1),
    "smoothstep": lambda low, high, x: _hermite(min(max((x - low) / (high - low), 0), 1)),
    "step": lambda edge, x: edge <= x,
}
_ON_BITS: dict[str, Callable[[int], int]] = {
    "countLeadingZeros": lambda x: 32 - (x % 2**32).bit_length(),
    "countOneBits": lambda x: (x % 2**32).bit_count(),
    "countTrailingZeros": lambda x: (x & -x).bit_length() - 1 if x else 32,
    "firstLeadingBit": lambda x: max(x, ~x).bit_length() - 1,
    "firstTrailingBit": lambda x: (x & -x).bit_length() - 1,
    "reverseBits": lambda x: int(f"{x % 2**32:032b}"[::-1], 2),
}


def _select(if_false: Value, if_true: Value, condition: Value) -> Value:
    def component(test: Number, a: Number, b: Number) -> Number:
        a, b = map(values.scalar, values.unified((a, b)))
        if test.term:
            a, b = (values.scalar(values.concrete(each)) for each in (a, b))
        return calculate(a.kind, lambda c, x, y: x if c else y, test, a, b, step="select")

    return values.each_component(component, (values.coerce(condition, "bool"), if_true, if_false))


def _min(a: Value, b: Value) -> Value:
    return _select(a, b, binary("<", b, a))


def _max(a: Value, b: Value) -> Value:
    return _select(a, b, binary("<", a, b))


def _as_floats(arguments: Sequence[Value]) -> list[Value]:
    return values.unified([*arguments, Number(values.ABSTRACT_FLOAT, 0.0)])[:-1]


def _components(value: Value) -> Sequence[Value]:
    return value.parts if isinstance(value, Composite) else [value]


def _fold(symbol: str, value: Value) -> Value:
    return reduce(partial(binary, symbol), _components(value))


def _length(value: Value) -> Value:
    return call("sqrt", [_fold("+", binary("*", value, value))])


def _hermite(t: float) -> float:
    return t * t * (3 - 2 * t)


def _cross(a: Value, b: Value) -> Value:
    ahead = binary("*", member(a, "yzx"), member(b, "zxy"))
    return binary("-", ahead, binary("*", member(a, "zxy"), member(b, "yzx")))


def _extract_bits(bits: Value, offset: Value, count: Value) -> Value:
    above = binary("-", _WORD, count)
    at_top = binary("<<", values.concrete(bits), binary("-", above, offset))
    return _select(binary(">>", at_top, above), _ZERO, binary("==", count, _ZERO))


def _insert_bits(bits: Value, new: Value, offset: Value, count: Value) -> Value:
    bits, new = map(values.concrete, values.unified((bits, new)))
    ones = unary("~", binary("^", bits, bits))
    mask = binary("<<", unary("~", binary("<<", ones, count)), offset)
    return binary("^", bits, binary("&", mask, binary("^", bits, binary("<<", new, offset))))


def _ldexp(x: Number, exponent: Number) -> Number:
    kind = values.ABSTRACT_FLOAT if x.kind == values.ABSTRACT_INT else x.kind
    return calculate("f32" if exponent.term and kind != "f16" else kind, math.ldexp, x, exponent)


def _sign(x: Number) -> Number:
    return calculate(x.kind, lambda value: (value > 0) - (value < 0), x)


_COMPOSED: dict[str, Callable[..., Value]] = {
    "abs": lambda x: _select(x, binary("-", _ZERO, x), binary("<", x, _ZERO)),
    "all": lambda x: _fold("&", x),
    "any": lambda x: _fold("|", x),
    "clamp": lambda x, low, high: _min(_max(x, low), high),
    "cross": _cross,
    "distance": lambda a, b: _length(binary("-", a, b)),
    "dot": lambda a, b: _fold("+", binary("*", a, b)),
    "extractBits": _extract_bits,
    "insertBits": _insert_bits,
    "ldexp": lambda x, exponent: values.each_component(_ldexp, [x, exponent]),
    "length": _length,
    "max": _max,
    "min": _min,
    "normalize": lambda x: binary("/", x, _length(x)),
    "select": _select,
    "sign": lambda x: values.each_component(_sign, [x]),
}


def call(name: str, arguments: Sequence[Value]) -> Value:
    if name not in _COMPOSED and name not in _ON_FLOATS and name not in _ON_BITS:
        raise ValueError(f"'{name}' is not a function that shadergen computes")
    try:
        if name in _COMPOSED:
            return _COMPOSED[name](*arguments)
        if name in _ON_FLOATS:
            arguments = _as_floats(arguments)
        else:
            arguments = [values.concrete(each) for each in arguments]
        function = _ON_FLOATS.get(name) or _ON_BITS[name]
        return values.each_component(
            lambda first, *rest: calculate(first.kind, function, first, *rest), arguments
        )
    except (TypeError, AttributeError):
        raise ValueError(f"'{name}' does not take these arguments") from None


def bitcast(to: Type, value: Value) -> Value:
    if values.scalar_of(value) == values.ABSTRACT_INT and to.scalar == "u32":
        return values.convert(value, "u32")
    value = values.concrete(value)
    codes = {"i32": "i", "u32": "I", "f32": "f", "f16": "e"}
    numbers = [values.scalar(each) for each in _components(value)]
    try:
        data = b"".join(struct.pack("<" + codes[each.kind], each.value) for each in numbers)
        found = struct.unpack(f"<{math.prod(to.shape)}{codes[to.scalar]}", data)
    except (KeyError, struct.error):
        raise ValueError(f"its bits do not make a {to.name}") from None
    if numbers[0].kind in values.INTEGERS and to.scalar in values.INTEGERS:
        return values.convert(value, to.scalar)
    return construct(to, [values.number(to.scalar, each) for each in found])


def coerce_to(to: Type, value: Value) -> Value:
    while to.element:
        to = to.element
    return values.coerce(value, to.scalar) if to.scalar else value


def construct(to: Type, arguments: Sequence[Value]) -> Value:
    if to.fields:
        arguments = arguments or [construct(each.type, ()) for each in to.fields]
        _expect(len(to.fields), arguments)
        parts = map(coerce_to, (each.type for each in to.fields), arguments)
        return composite("struct", parts, tuple(each.name for each in to.fields))
    if to.element and to.length:
        if not arguments:
            zero = construct(to.element, ())
            return composite("array", (zero for _ in range(to.length.value)))
        _expect(to.length.value, arguments)
        return composite("array", (coerce_to(to.element, each) for each in arguments))
    if not to.scalar:
        raise ValueError(f"this {to.name} has no constructor")
    if not arguments:
        arguments = [_ZERO] * math.prod(to.shape)
    return shaped(to.shape, [values.convert(each, to.scalar) for each in arguments])


def shaped(shape: tuple[int, ...], arguments: Sequence[Value]) -> Value:
    """A scalar, vector or matrix of the arguments' numbers."""
    arguments = _as_floats(arguments) if len(shape) == 2 else values.unified(arguments or [_ZERO])
    columns = [column for each in arguments for column in _components(each)]
    numbers = [values.scalar(part) for each in columns for part in _components(each)]
    if len(numbers) == 1:
        numbers *= math.prod(shape)
    _expect(math.prod(shape), numbers)
    if len(shape) < 2:
        return composite("vec", numbers) if shape else numbers[0]
    rows = shape[1]
    starts = range(0, len(numbers), rows)
    return composite("mat", (composite("vec", numbers[at : at + rows]) for at in starts))


def index(value: Value, position: Value) -> Value:
    at = values.scalar(position)
    if not isinstance(value, Composite) or value.kind == "struct" or at.kind not in values.INTEGERS:
        raise ValueError("an index is an integer, into an array, a vector or a matrix")
    if at.term and isinstance(value.parts[0], Number):
        chosen: Value = value.parts[0]
        for number, part in enumerate(value.parts):
            chosen = _select(chosen, part, binary("==", at, Number(at.kind, number)))
        return chosen
    if not 0 <= at.value < len(value.parts):
        raise ValueError(f"the index {at.value} is out of bounds")
    return value.parts[int(at.value)]


def member(value: Value, name: str) -> Value:
    if isinstance(value, Composite) and name in value.names:
        return value.parts[value.names.index(name)]
    if isinstance(value, Composite) and value.kind == "vec" and len(name) <= 4:
        for letters in ("xyzw", "rgba"):
            if set(name) <= set(letters[: len(value.parts)]):
                parts = [value.parts[letters.index(letter)] for letter in name]
                return composite("vec", parts) if len(parts) > 1 else parts[0]
    raise ValueError(f"it has no member '{name}'")


def _expect(count: int, given: Sequence[Value]) -> None:
    if len(given) != count:
        raise ValueError(f"{count} values are needed, not {len(given)}")
