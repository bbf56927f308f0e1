"""GLSL.std.450. Outside its domain, a function such as `sqrt` gives NaN, as on every device."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shadergen.simulator.instructions.arithmetic import bits_of, columns, dot
from shadergen.simulator.instructions.conversions import bitcast
from shadergen.simulator.instructions.pointers import store
from shadergen.simulator.instructions.scope import (
    Computation,
    Effect,
    Function,
    Maker,
    Scope,
    on_signed,
)
from shadergen.simulator.machine import Action, Machine
from shadergen.simulator.types import UINT32, Array, ValueType, recast, signed, stack, unsigned
from shadergen.spirv.code import Instruction


def _length(x: Array) -> Array:
    return abs(x) if len(x) == 1 else np.asarray(np.sqrt(dot(x, x)))


def _clamp(wrap: Callable[[Function], Function], least: Any, most: Any) -> Computation:
    return Computation(
        wrap(lambda x, low, high: least(most(x, low), high)),
        wrap(lambda _, low, high: low > high),
        "clamp() with its bounds reversed",
    )


def _smooth_step(low: Array, high: Array, x: Array) -> Array:
    t = np.clip((x - low) / (high - low), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def _refract(incident: Array, normal: Array, eta: Array) -> Array:
    cosine, eta = dot(normal, incident), eta.astype(incident.dtype)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return np.where(k < 0, 0, eta * incident - (eta * cosine + np.sqrt(k)) * normal)


def _square(matrix: Array) -> Array:
    """One for each lane, along the first axis."""
    return columns(matrix, math.isqrt(len(matrix))).transpose(2, 0, 1).astype(np.float64)


def _inverse(matrix: Array) -> Array:
    square = _square(matrix)
    regular = (abs(np.linalg.det(square)) > 0)[:, None, None]
    inverse = np.linalg.inv(np.where(regular, square, np.eye(square.shape[1])))
    return np.where(regular, inverse, np.nan).reshape(len(square), -1).T.astype(matrix.dtype)


def _highest_bit(values: Array) -> Array:
    places = np.arange(1, 8 * values.itemsize + 1)[:, None, None]
    return np.asarray((bits_of(values).astype(np.int64) * places).max(axis=0) - 1)


def _find(function: Function) -> Maker:
    return lambda result, *_: Computation(lambda x: function(x).astype(result.dtype))


def _packing(dtype: str) -> tuple[Computation, Computation]:
    limits = np.iinfo(dtype)
    least, scale = -1 if limits.min else 0, np.float32(limits.max)
    return (
        Computation(lambda x: bitcast(np.rint(np.clip(x, least, 1) * scale).astype(dtype), UINT32)),
        Computation(lambda x: np.maximum(bitcast(x, np.dtype(dtype)) / scale, np.float32(-1))),
    )


def _frexp(x: Array) -> tuple[Array, Array]:
    fraction, exponent = np.frexp(x)
    return fraction, unsigned(exponent.astype(np.int32))


def _as_struct(function: Callable[[Array], tuple[Array, Array]]) -> Maker:
    def make(result: ValueType, *_: object) -> Computation:
        return Computation(lambda x: stack([recast(part, result.dtype) for part in function(x)]))

    return make


def _through_pointer(function: Callable[[Array], tuple[Array, Array]]) -> Effect:
    def make(scope: Scope, each: Instruction) -> Action:
        operand, pointer = each.ids
        pointee = scope.pointee(pointer, each)

        def run(machine: Machine) -> None:
            value, marks = machine.get(operand)
            first, second = function(value)
            machine.set(each.result, first, marks)
            store(machine, machine.values[pointer], (second, marks), pointee)

        return run

    return make


_ALWAYS_DEFINED: dict[str, Any] = {
    **{name: getattr(np, name.lower()) for name in "Trunc Floor Ceil Radians Degrees".split()},
    **{name: getattr(np, name.lower()) for name in "Exp Log Exp2 Log2 Sqrt".split()},
    **{f"{n}{h}": getattr(np, f"{n.lower()}{h}") for n in ("Sin", "Cos", "Tan") for h in ("", "h")},
    **{f"A{n}{h}": getattr(np, f"arc{n}{h}") for n in ("sin", "cos", "tan") for h in ("", "h")},
    "Atan2": np.arctan2,
    "Round": np.rint,
    "RoundEven": np.rint,
    "FAbs": np.abs,
    "SAbs": on_signed(np.abs),
    "FSign": np.sign,
    "SSign": on_signed(np.sign),
    "Fract": lambda x: x - np.floor(x),
    "InverseSqrt": lambda x: 1 / np.sqrt(x),
    "FMin": np.fmin,
    "NMin": np.fmin,
    "UMin": np.minimum,
    "SMin": on_signed(np.minimum),
    "FMax": np.fmax,
    "NMax": np.fmax,
    "UMax": np.maximum,
    "SMax": on_signed(np.maximum),
    "FMix": lambda x, y, a: x * (1 - a) + y * a,
    "Step": lambda edge, x: (~(x < edge)).astype(x.dtype),
    "Fma": lambda a, b, c: (a.astype(np.float64) * b + c).astype(a.dtype),
    "Ldexp": lambda x, exponent: np.ldexp(x, signed(exponent).astype(np.int32)),
    "Length": _length,
    "Distance": lambda a, b: _length(a - b),
    "Normalize": lambda x: x / _length(x),
    "Cross": lambda a, b: a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]],
    "FaceForward": lambda n, incident, ref: np.where(dot(ref, incident) < 0, n, -n),
    "Reflect": lambda incident, n: incident - 2 * dot(n, incident) * n,
    "Refract": _refract,
    "Determinant": lambda m: np.linalg.det(_square(m))[None].astype(m.dtype),
    "MatrixInverse": _inverse,
    "PackHalf2x16": lambda x: bitcast(x.astype(np.float16), UINT32),
    "UnpackHalf2x16": lambda x: bitcast(x, np.dtype(np.float16)).astype(np.float32),
    "PackDouble2x32": lambda x: bitcast(x, np.dtype(np.float64)),
    "UnpackDouble2x32": lambda x: bitcast(x, UINT32),
}
_NORMS = {"Snorm4x8": "i1", "Unorm4x8": "u1", "Snorm2x16": "i2", "Unorm2x16": "u2"}

PLAIN = {
    **{name: Computation(function) for name, function in _ALWAYS_DEFINED.items()},
    **{f"Pack{form}": _packing(dtype)[0] for form, dtype in _NORMS.items()},
    **{f"Unpack{form}": _packing(dtype)[1] for form, dtype in _NORMS.items()},
    "Pow": Computation(
        np.power,
        lambda x, y: (x < 0) | ((x == 0) & (y <= 0)),
        "pow() of a negative number, or of 0 with an exponent that is not positive",
    ),
    "SmoothStep": Computation(
        _smooth_step, lambda low, high, _: low >= high, "smoothstep() with edges that do not rise"
    ),
    "FClamp": _clamp(lambda function: function, np.fmin, np.fmax),
    "NClamp": _clamp(lambda function: function, np.fmin, np.fmax),
    "UClamp": _clamp(lambda function: function, np.minimum, np.maximum),
    "SClamp": _clamp(on_signed, np.minimum, np.maximum),
}
TYPED: dict[str, Maker] = {
    "ModfStruct": _as_struct(np.modf),
    "FrexpStruct": _as_struct(_frexp),
    "FindILsb": _find(lambda x: _highest_bit(x & -x)),
    "FindUMsb": _find(_highest_bit),
    "FindSMsb": _find(lambda x: _highest_bit(np.where(signed(x) < 0, ~x, x))),
}
EFFECTS: dict[str, Effect] = {"Modf": _through_pointer(np.modf), "Frexp": _through_pointer(_frexp)}
