"""Which binary operators may follow one another without parentheses, and which bind first."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from shadergen.wgsl.syntax import Node, fault

COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_BITWISE = ("&", "|", "^")
_LOGICAL = ("&&", "||")
_SHIFTS = ("<<", ">>")
_LEVELS = (_LOGICAL + _BITWISE, COMPARISONS, _SHIFTS, ("+", "-"), ("*", "/", "%"))
PRECEDENCE = {operator: level for level, each in enumerate(_LEVELS) for operator in each}


def check_chain(operators: Sequence[Node]) -> None:
    for first, second in pairwise(operators):
        pair = (first, second)
        mixes_bits = first != second and any(each in _BITWISE for each in pair)
        shifts = any(each in _SHIFTS for each in pair)
        if mixes_bits or (shifts and min(PRECEDENCE[first], PRECEDENCE[second]) >= 2):
            raise _needs_parentheses(first, second)
    for first, second in pairwise(each for each in operators if PRECEDENCE[each] < 2):
        if first in COMPARISONS and second in COMPARISONS:
            raise _needs_parentheses(first, second)
    for first, second in pairwise(each for each in operators if each in _LOGICAL):
        if first != second:
            raise _needs_parentheses(first, second)


def _needs_parentheses(first: Node, second: Node) -> Exception:
    return fault(f"mixing '{first}' and '{second}' needs parentheses", second)
