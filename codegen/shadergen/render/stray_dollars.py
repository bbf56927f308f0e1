"""In a source without params, a `$` in a comment is text unless it makes sense as a placeholder."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from shadergen import sandbox
from shadergen.model.syntax import python_syntax

_SPAN = re.compile(
    r'\{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}|"[^"\n]*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL
)
_DOLLAR = re.compile(r"\$\$|\$\{([^}\n]*)\}|\$\{|\$([A-Za-z_]\w*)")
_STATEMENT = re.compile(r"^[ \t]*\$((?:if|elif|else|for)\b.*:|[\w, ]+=.*)[ \t]*$|\{%(.*?)%\}", re.M)


def escape_stray_dollars(source: str, variables: Collection[str]) -> str:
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
