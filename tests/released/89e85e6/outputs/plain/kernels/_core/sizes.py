"""Sizes that depend on specialization constants, kept as formulas so that no SPIR-V is needed.

A formula is steps with `;` between them, and its value is that of the last. A step is an operator,
the width of its operands in bits, and the numbers of the earlier steps that it reads. Two steps
read none: `const BITS VALUE` and `spec BITS ID DEFAULT`. Every value is an unsigned bit pattern.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any


def _quotient(a: int, b: int) -> int:
    """Rounded towards zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# An operator that starts with "s_" reads its operands as signed.
_OPERATORS: dict[str, Callable[..., int]] = {
    "copy": lambda a: a,
    "s_extend": lambda a: a,
    "neg": lambda a: -a,
    "not": lambda a: ~a,
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a // b,
    "s_div": _quotient,
    "mod": lambda a, b: a % b,
    "s_mod": lambda a, b: a % b,
    "s_rem": lambda a, b: a - b * _quotient(a, b),
    "shl": lambda a, b: a << min(b, 64),
    "shr": lambda a, b: a >> b,
    "s_shr": lambda a, b: a >> abs(b),
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "eq": lambda a, b: a == b,
    "ne": lambda a, b: a != b,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "s_lt": lambda a, b: a < b,
    "s_le": lambda a, b: a <= b,
    "select": lambda condition, a, b: a if condition else b,
    "max": max,
    "align": lambda size, alignment: -(-size // alignment) * alignment,
}


def signed(pattern: int, bits: int) -> int:
    return pattern - (1 << bits) if pattern >> (bits - 1) & 1 else pattern


def apply(operator: str, bits: int, operands: list[int]) -> int:
    if operator.startswith("s_"):
        operands = [signed(each, bits) for each in operands]
    try:
        result = _OPERATORS[operator](*operands)
    except ZeroDivisionError:  # a default of 0 is often just a stand-in
        return 0
    return result % (1 << (64 if operator == "s_extend" else bits))


def evaluate(formula: str, values: Mapping[int, Any]) -> int:
    """`values` are by specialization id; a constant that is not among them has its default."""
    results: list[int] = []
    for step in formula.split(";"):
        operator, *words = step.split()
        bits, *numbers = map(int, words)
        if operator == "const":
            results.append(numbers[0])
        elif operator == "spec":
            results.append(int(values.get(numbers[0], numbers[1])) % (1 << bits))
        else:
            results.append(apply(operator, bits, [results[each] for each in numbers]))
    return results[-1]
