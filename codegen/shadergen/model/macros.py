"""Preprocessor macros, from flags, settings, params and compiler calls."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from shadergen.model.values import spell


@lru_cache(maxsize=1024)
def check_name(name: str) -> None:
    """Raises ValueError. A name may have a list of arguments, as in `SQUARE(x)`."""
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name, re.ASCII):
        raise ValueError(f"'{name}' cannot be the name of a macro")
    if name.startswith("GL_") or name == "defined":
        raise ValueError(f"GLSL keeps the macro name '{name}' for itself")


def text_of(name: str, value: Any) -> str | None:
    """What a value is defined as; None leaves the macro undefined. Raises ValueError."""
    check_name(name)
    if value is None:
        return None
    try:
        text = str(int(value)) if isinstance(value, bool) else spell(value)
    except TypeError as error:
        raise ValueError(f"the macro {name}: {error}") from None
    text = text.strip()  # a block of YAML ends with a line end
    if re.search(r"[\n\r\0]|\\$", text) or text.count("/*") > text.count("*/"):
        raise ValueError(f"the value of the macro {name} must end on its line")
    return text
