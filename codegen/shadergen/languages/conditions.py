"""Decides the condition of an `#if` where that is certain."""

from __future__ import annotations

import operator
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

# A macro's text, or None if it is not defined. These two texts are no valid expression.
Macros = dict[str, str | None]
UNKNOWN = "?"  # it may or may not be defined
OPAQUE = "@"  # it is defined, but takes arguments or has no text

NAME = r"[A-Za-z_]\w*"
_TOKEN = re.compile(rf"defined(?: *\( *({NAME}) *\)| +({NAME}))|\w+|[<>=!]=|([<>&|+-])\3|\S")
_PREDEFINED = re.compile(r"GL_|VULKAN$|defined$|.*__")
_MOST_TOKENS, _MOST_EXPANSIONS = 200, 20
_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos, "-": operator.neg, "~": operator.invert, "!": operator.not_,
}  # fmt: skip
_BINARY: list[dict[str, Callable[[int, int], int]]] = [  # from the loosest to the tightest
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": operator.lshift, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
]
_LEVELS = {sign: level for level, signs in enumerate(_BINARY) for sign in signs}


def decide(condition: str, macros: Macros, strict: bool) -> bool | None:
    """None unless it is valid and certain. With `strict`, as in ES, a bare name must be defined."""
    tokens = tuple(islice(_expanded(condition, macros, strict, ()), _MOST_TOKENS))
    return _truth(tokens) if len(tokens) < _MOST_TOKENS else None


def _expanded(text: str, macros: Macros, strict: bool, within: tuple[str, ...]) -> Iterator[str]:
    """Numbers and signs, with UNKNOWN for what is 0 or 1, and OPAQUE for anything else in doubt."""
    for token, name, predefined in _tokens(text):
        body = UNKNOWN if predefined else macros.get(name)
        if not name:
            yield OPAQUE if token == UNKNOWN else token
        elif token != name and not within:  # glslang refuses a `defined` that comes from a macro
            yield UNKNOWN if body == UNKNOWN else "0" if body is None else "1"
        elif token != name or name in within or len(within) > _MOST_EXPANSIONS:
            yield OPAQUE
        elif body is None:
            yield OPAQUE if strict else "0"
        else:
            yield from _expanded(body, macros, strict, (*within, name))


@lru_cache(maxsize=4096)
def _tokens(text: str) -> list[tuple[str, str, bool]]:
    """Each token, the macro that it is or tests, and whether the compiler may define that."""
    tokens = []
    for match in _TOKEN.finditer(text):
        name = match[1] or match[2] or (match[0] if match[0].isidentifier() else "")
        tokens.append((match[0], name, bool(_PREDEFINED.match(name))))
    return tokens


@lru_cache(maxsize=4096)
def _truth(tokens: tuple[str, ...]) -> bool | None:
    rest = deque([*tokens, ")"])
    try:
        value = _value(rest, 0)
    except ValueError:
        return None
    return None if value is None or len(rest) != 1 else bool(value)


def _value(rest: deque[str], level: int) -> int | None:
    """Takes operators of this level and tighter. Raises ValueError if it may be invalid."""
    token = rest.popleft()
    if token == "(":
        value = _value(rest, 0)
        if rest.popleft() != ")" or not rest:
            raise ValueError
    elif token in _UNARY:
        value = _value(rest, len(_BINARY))
        value = None if value is None else _UNARY[token](value)
    else:
        value = None if token == UNKNOWN else int(token, 0)
    while abs(value or 0) < 2**31:  # beyond that, the compiler's numbers wrap around
        if _LEVELS.get(rest[0], -1) < level:
            return value
        sign = rest.popleft()
        value = _apply(sign, value, _value(rest, _LEVELS[sign] + 1))
    raise ValueError


def _apply(sign: str, left: int | None, right: int | None) -> int | None:
    if left is None or right is None:
        known = right if left is None else left
        if sign not in ("&&", "||"):
            raise ValueError
        return bool(known) if known is not None and bool(known) == (sign == "||") else None
    # Python's results are not C's here, or glslang reports an error.
    if sign in ("/", "%") and (left < 0 or right <= 0):
        raise ValueError
    if sign in ("<<", ">>") and (left < 0 or not 0 <= right < 32):
        raise ValueError
    return _BINARY[_LEVELS[sign]][sign](left, right)
