"""`$NAME` and `${expression}`, which both dialects share."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from shadergen import sandbox
from shadergen.diagnostics import Location, fault
from shadergen.model.syntax import python_syntax
from shadergen.model.values import refuse_address, spell

_START = re.compile(r"\$(?:\$|\{|[A-Za-z_][A-Za-z0-9_]*)")
_BRACED_START = re.compile(r"\$\{")
_BRACE_OR_STRING = re.compile(r"""[{}]|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_SPAN = re.compile(
    r'\{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}|"[^"\n]*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL
)
_DOLLAR = re.compile(r"\$\$|\$\{([^}\n]*)\}|\$\{|\$([A-Za-z_]\w*)")
_STATEMENT = re.compile(r"^[ \t]*\$((?:if|elif|else|for)\b.*:|[\w, ]+=.*)[ \t]*$|\{%(.*?)%\}", re.M)


class Placeholder(NamedTuple):
    expression: str
    indent: str | None  # set if nothing else stands before it on its line
    before: str  # the comma of `${,L}`, which an empty list drops
    after: str  # that of `${L,}`

    @property
    def style(self) -> str:
        """The arguments of `show`, as source text for either dialect."""
        return f"{self.indent!r}, {self.before!r}, {self.after!r}"


def next_start(line: str, position: int, braced_only: bool = False) -> re.Match[str] | None:
    return (_BRACED_START if braced_only else _START).search(line, position)


def read(line: str, start: re.Match[str], where: Location) -> tuple[Placeholder | str, int]:
    """The placeholder that starts at a match, and the position after it."""
    if start[0] == "$$":
        return "$", start.end()
    lead = line[: start.start()]
    indent = None if lead.strip() else lead
    if start[0] != "${":
        return Placeholder(start[0][1:], indent, "", ""), start.end()
    depth = 0
    for token in _BRACE_OR_STRING.finditer(line, start.start()):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0:
            inner = line[start.end() : token.start()].strip()
            before = ", " if inner.startswith(",") else ""
            after = ", " if inner.endswith(",") else ""
            if inner.endswith(";"):  # that brace was GLSL's
                break
            if not inner.strip(", "):
                raise fault("this placeholder is empty", where, "write $$ for a dollar sign")
            return Placeholder(inner.strip(","), indent, before, after), token.end()
    raise fault("this ${ is not closed on its line", where, "write $$ for a dollar sign")


def split(line: str, where: Location, braced_only: bool = False) -> Iterator[Placeholder | str]:
    position = 0
    while start := next_start(line, position, braced_only):
        yield line[position : start.start()]
        part, position = read(line, start, where)
        yield part
    yield line[position:]


def show(value: Any, indent: str | None, before: str, after: str) -> str:
    if type(value) is str and not (before or after):
        return refuse_address(value) if ">" in value else value  # spares most of them a call
    if type(value) is int and not (before or after):
        return str(value)
    values = value if isinstance(value, list) else [value]
    items = [refuse_address(spell(item)) for item in values]
    if indent is not None and isinstance(value, list) and not (before or after):
        return f"\n{indent}".join(line for item in items for line in item.split("\n"))
    return f"{before}{', '.join(items)}{after}" if items else ""


def escape_stray_dollars(source: str, variables: Collection[str]) -> str:
    """For a source without params: a `$` in a comment is text unless it makes sense otherwise."""
    statements = [match for match in _STATEMENT.finditer(source) if "$" not in (match[1] or "")]
    starts = {match.start(1) - 1 for match in statements if match[1]}
    assigned = re.findall(r"\w+", " ".join(match[1] or match[2] for match in statements))
    known = {*variables, *assigned, *sandbox.FUNCTIONS}

    def escape_comment(span: re.Match[str]) -> str:
        def escape(dollar: re.Match[str]) -> str:
            meant = dollar[0] == "$$" or span.start() + dollar.start() in starts
            if meant or _is_known(dollar[1] or dollar[2] or "", known):
                return dollar[0]
            return dollar[0].replace("$", "$$")

        return _DOLLAR.sub(escape, span[0]) if span[1] else span[0]

    return _SPAN.sub(escape_comment, source)


def _is_known(expression: str, known: set[str]) -> bool:
    try:
        with python_syntax():
            tree = ast.parse(expression.strip(" ,"), mode="eval")
    except SyntaxError:
        return False
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return all(name.id in known or name.id in bound for name in names)
