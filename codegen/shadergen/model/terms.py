"""Sizes, each both as a number and as a formula of `registry.sizes`."""

from __future__ import annotations

from collections.abc import Sequence

from shadergen.registry import sizes


class Term:
    """A number. It remembers how it was computed if a specialization constant had a part in it."""

    __slots__ = ("operands", "step", "value")

    def __init__(self, value: int, step: str = "", operands: Sequence[Term] = ()) -> None:
        self.value, self.step, self.operands = value, step, operands

    def formula(self) -> str:
        """Empty for a fixed number."""
        if not self.step:
            return ""
        steps: dict[str, int] = {}
        self._number(steps, {})
        return ";".join(steps)

    def _number(self, steps: dict[str, int], numbers: dict[Term, int]) -> int:
        """That of its step, which is added to `steps` after those of its operands."""
        if self not in numbers:
            operands = [str(each._number(steps, numbers)) for each in self.operands]
            step = " ".join([self.step or f"const 64 {self.value}", *operands])
            numbers[self] = steps.setdefault(step, len(steps))
        return numbers[self]


def compute(operator: str, *operands: Term, bits: int = 64) -> Term:
    value = sizes.apply(operator, bits, [each.value for each in operands])
    if any(each.step for each in operands):
        return Term(value, f"{operator} {bits}", operands)
    return Term(value)
