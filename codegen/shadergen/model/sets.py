"""The sets that templates get. Python's own have another order in each process.

A template can make a set in three ways, and each leads here: it writes one or calls `set`, it
combines two sets, or it combines the keys or items of a dict with something.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from collections.abc import Set as AbstractSet
from typing import Any

from shadergen.model.values import refuse_address

VIEW_TYPES: frozenset[type] = frozenset([type({}.keys()), type({}.items())])


def _rank(item: Any) -> str:
    """Text, since items of different types cannot be compared."""
    return refuse_address(repr(item))


def _keeping_order(name: str) -> Callable[..., Any]:
    """The inherited method of this name, which would give one of Python's own sets."""

    def method(self: _Ordered, *others: Any) -> Any:
        result = getattr(super(_Ordered, self), name)(*others)
        kind: Any = type(self)
        return result if result is NotImplemented else kind(result)

    return method


class _Ordered:
    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=_rank))  # type: ignore[misc]

    copy = _keeping_order("copy")
    union = _keeping_order("union")
    intersection = _keeping_order("intersection")
    difference = _keeping_order("difference")
    symmetric_difference = _keeping_order("symmetric_difference")
    __or__ = _keeping_order("__or__")
    __and__ = _keeping_order("__and__")
    __sub__ = _keeping_order("__sub__")
    __xor__ = _keeping_order("__xor__")


class Set(_Ordered, set[Any]):
    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"

    def pop(self) -> Any:
        for first in self:
            self.remove(first)
            return first
        raise ValueError("pop from an empty set")


class FrozenSet(_Ordered, frozenset[Any]):
    def __repr__(self) -> str:
        return f"frozenset({Set(self)!r})" if self else "frozenset()"


class View(AbstractSet[Any]):
    """The keys or the items of a dict, in the dict's order. Its operators give a `Set`."""

    def __init__(self, view: Any) -> None:
        self._view = view

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> Set:
        return Set(items)

    def __iter__(self) -> Any:
        return iter(self._view)

    def __reversed__(self) -> Any:
        return reversed(self._view)

    def __len__(self) -> int:
        return len(self._view)

    def __contains__(self, item: object) -> bool:
        return item in self._view

    def __repr__(self) -> str:
        return repr(self._view)


# Messages name a value's type, and should use the names that an author knows.
Set.__name__, FrozenSet.__name__, View.__name__ = "set", "frozenset", "dict view"


def giving_views(method: Callable[..., Any]) -> Callable[..., View]:
    """A dict's `keys` or `items`, for a template to call."""
    return lambda *arguments: View(method(*arguments))
