"""Reads what Slang's compiler prints, in its older form and in its newer one."""

from __future__ import annotations

import re
from collections.abc import Callable

from shadergen.diagnostics import Diagnostic, Location

NO_SUCH_ENTRY_POINT = "38000"
_SEVERITY = r"(?:fatal |internal )?(?P<severity>error|warning)"
_OLDER = rf"^(?P<file>.*)\((?P<line>\d+)(?:, ?\d+)?\): {_SEVERITY} (?P<number>\d+): (?P<text>.*)"
_NEWER = (
    rf"^{_SEVERITY}(?:\[E?(?P<number>\d+)\])?: (?P<text>.*)"
    r"(?:\n *--> (?P<file>.*):(?P<line>\d+):\d+(?:(?:\n[ \d]*\|.*?)*?\n *\| *\^+ (?P<detail>.*))?)?"
)
_CONSEQUENCES = ("39999", "40003")  # "import failed" and "compilation ceased"


def read_messages(log: str, label_of: Callable[[str], str]) -> tuple[Diagnostic, ...]:
    """Each has Slang's number as its code. `label_of` gives "" for the shader's own file."""
    found = []
    for form in (_OLDER, _NEWER):
        for match in re.finditer(form, log, re.MULTILINE):
            text, detail = match["text"], match.groupdict().get("detail") or ""
            if detail and detail != text:
                text = detail if text in detail else f"{text}: {detail}"
            where = Location(label_of(match["file"] or ""), int(match["line"] or 0))
            severity, code = match["severity"], match["number"] or ""
            found.append(Diagnostic(text.rstrip("."), where, severity=severity, code=code))
    causes = [each for each in found if each.code not in _CONSEQUENCES]
    is_explained = any(each.severity == "error" for each in causes)
    return tuple(dict.fromkeys(causes if is_explained else found))
