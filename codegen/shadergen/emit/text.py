"""Renders the templates of the generated code. All escaping for C++ is here."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2

# MSVC takes 16,380 bytes in one piece of a string literal and 65,535 in all.
_PIECE = 1024
LONGEST_LITERAL = 65_000
_PLAIN = re.compile(r"[ !#-(*->@-\[\]-~)]{0,1000}")  # without the quote, ? and the backslash
_GAP = b" "
_OCTAL_DIGITS = [bytes(f"{byte:3o}".encode()[place] for byte in range(256)) for place in range(3)]


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(f"{template}.jinja").render(**values).encode()


@cache
def _environment() -> jinja2.Environment:
    import jinja2  # an edit of a template's body renders nothing here

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters["quote"] = quote
    return environment


def quote(text: str) -> str:
    """A string literal."""
    if _PLAIN.fullmatch(text):
        return f'"{text}"'
    data = text.encode("utf-8", "replace")
    letters = [chr(b) if _PLAIN.fullmatch(chr(b)) else f"\\{b:03o}" for b in data]
    pieces = ("".join(letters[at : at + _PIECE]) for at in range(0, len(letters), _PIECE))
    return " ".join(f'"{piece}"' for piece in pieces)


def _numbers(data: bytes) -> str:
    """The items of an array of bytes, for data that is too long for a literal."""
    rows = (data[at : at + 64] for at in range(0, len(data), 64))
    return "\n".join(",".join(map(str, row)) + "," for row in rows)


def byte_array(symbol: str, data: bytes) -> bytes:
    """Its definition, by string literals, which compile several times faster than numbers."""
    head = f"alignas(4) extern const unsigned char {symbol}[] =\n".encode()
    if len(data) > LONGEST_LITERAL:
        return head + f"{{{_numbers(data)}}};\n".encode()
    # Every byte becomes an octal escape. Slices and `translate` keep the loop out of Python.
    wide = bytearray(b"\\") * (4 * len(data))
    for place, digits in enumerate(_OCTAL_DIGITS, 1):
        wide[place::4] = data.translate(digits)
    pieces = [wide[at : at + 4 * _PIECE] for at in range(0, len(wide), 4 * _PIECE)]
    return b"".join([head, b'"', b'"\n"'.join(pieces).translate(None, _GAP), b'";\n'])
