"""The line dialect: `$if` and `$for` lines, with indentation marking their blocks.

A file becomes a Python program with the same line numbers, compiled once for all its variants.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType
from typing import Any

from shadergen import sandbox
from shadergen.diagnostics import BuildError, Location, fault
from shadergen.inputs import placeholders
from shadergen.model.jobs import Text
from shadergen.model.settings import Limits
from shadergen.model.syntax import python_syntax
from shadergen.model.values import refuse_address
from shadergen.render.failures import failure

_STATEMENT = re.compile(
    r"""\$(?: (?:if|elif|else|for)\b
        | [A-Za-z_]\w* \s* =(?!=)
        # Other assignments too, unless a semicolon shows that the line is GLSL.
        | [A-Za-z_]\w* (?:,\s*\w+)* \s* [-+*]?=(?!=) .*[^;]$ )""",
    re.VERBOSE,
)
_RARE_ASSIGNMENT = re.compile(r"\$[A-Za-z_]\w*\s*(?:[/%&|^]|//|\*\*|<<|>>)=.*[^;]$")
_ANY_STATEMENT = re.compile(r"\$[A-Za-z_]")
_OPENS_BLOCK = re.compile(r"(?:if|elif|else|for|while|def)\b")
_FILENAME = "<line dialect>"


def render(
    source: str, path: str, variables: Mapping[str, Any], limits: Limits, script_syntax: bool
) -> Text:
    budget = sandbox.Budget(limits)
    pieces: list[str] = []
    origins: list[int] = []  # a piece's first line; negative if all of it comes from that line
    size = 0

    def put(origin: int, text: str) -> None:
        nonlocal size
        size += len(text)
        if size > limits.rendered_size:
            budget.check_size(size)
        pieces.append(text)
        origins.append(origin)

    scope = budget.scope(variables)
    scope.update(_put=put, _show=_python_spelling if script_syntax else placeholders.show)
    program = _compile(source, path, script_syntax)
    try:
        exec(program, scope)
    except Exception as error:
        line, traceback = 1, error.__traceback__
        while traceback:
            if traceback.tb_frame.f_code.co_filename == _FILENAME:
                line = traceback.tb_lineno
            traceback = traceback.tb_next
        known = [name for name in scope if not name.startswith("_")]
        raise failure(error, Location(path, line), known) from None

    def locate(line: int) -> Location:
        for origin, piece in zip(origins, pieces, strict=True):
            height = piece.count("\n")
            if line <= height:
                return Location(path, origin + line - 1 if origin > 0 else -origin)
            line -= height
        return Location(path, len(source.rstrip("\n").split("\n")))

    return Text("".join(pieces), locate)


def _python_spelling(value: Any, *style: Any) -> str:
    if isinstance(value, (str, bool, list)):
        text = str(value)
        return refuse_address(text) if ">" in text else text  # spares most of them a call
    return placeholders.show(value, *style)


def _is_statement(line: str, script_syntax: bool) -> bool:
    if not line.startswith("$"):
        return False
    if (_ANY_STATEMENT if script_syntax else _STATEMENT).match(line):
        return True
    if not _RARE_ASSIGNMENT.match(line):
        return False
    # GLSL has most of these operators too, and its line may end with a comment or go on below.
    try:
        with python_syntax():
            ast.parse(line[1:])
    except SyntaxError:
        return False
    return True


@lru_cache(maxsize=2048)
def _compile(source: str, path: str, script_syntax: bool) -> CodeType:
    translator = _Translator(path, script_syntax)
    for number, line in enumerate(source.removesuffix("\n").split("\n"), 1):
        translator.take(number, line)
    try:
        with python_syntax():
            return compile(translator.finish(), _FILENAME, "exec")
    except SyntaxError as error:
        raise failure(error, Location(path, error.lineno or 1), ()) from None


class _Translator:
    def __init__(self, path: str, script_syntax: bool) -> None:
        self._path = path
        self._script_syntax = script_syntax
        self._code: list[str] = []  # one line of Python for each line of the file
        self._blocks = [("", 0)]  # each open block's indentation, and how much of it is dropped
        self._last_word = [""]  # for each open block, the keyword of its latest line
        self._opener: tuple[int, str] | None = None  # a line that still waits for its block
        self._blanks = 0
        self._literal: list[str] = []
        self._literal_start = 0

    def take(self, number: int, line: str) -> None:
        self._code.append("")
        stripped = line.strip()
        indent, dropped = self._blocks[-1]
        goes_on = self._literal and not self._blanks and line.startswith(indent)
        if goes_on and stripped and "$" not in line and "\\" not in line:  # as most lines do
            self._literal.append(f"{line[dropped:]}\n")
            return
        if not stripped:
            self._blanks += 1  # they belong to the block of the next line
            return
        indent = line[: len(line) - len(line.lstrip())]
        if self._opener or not indent.startswith(self._blocks[-1][0]):
            self._enter(indent)
        statement = _is_statement(stripped, self._script_syntax)
        word = re.split(r"\W", stripped[1:], maxsplit=1)[0] if statement else ""
        if self._blanks and word not in ("else", "elif"):
            self._add_literal(number - self._blanks, "\n" * self._blanks)
        self._blanks = 0
        where = Location(self._path, number)
        try:
            if statement:
                self._statement(word, stripped[1:], indent, where)
            else:
                self._text(line[self._blocks[-1][1] :], where)
        except SyntaxError as error:
            raise failure(error, where, ()) from None
        self._last_word[-1] = word

    def finish(self) -> str:
        self._enter("")
        if self._blanks:
            self._add_literal(len(self._code) - self._blanks + 1, "\n" * self._blanks)
        self._flush()
        return "\n".join(self._code)

    def _enter(self, indent: str) -> None:
        """Move to the block that a line with this indentation belongs to."""
        self._flush()
        if self._opener:
            number, outer = self._opener
            if len(indent) <= len(outer) or not indent.startswith(outer):
                hint = "indent the lines that belong to it"
                if "\t" in indent + outer and " " in indent + outer:
                    hint = "its lines mix tabs and spaces"
                raise fault("this statement has no block", Location(self._path, number), hint)
            self._blocks.append((indent, self._blocks[-1][1] + len(indent) - len(outer)))
            self._last_word.append("")
            self._opener = None
        while not indent.startswith(self._blocks[-1][0]):
            self._blocks.pop()
            self._last_word.pop()

    def _emit(self, number: int, code: str) -> None:
        self._code[number - 1] = " " * (len(self._blocks) - 1) + code

    def _add_literal(self, number: int, text: str) -> None:
        if not self._literal:
            self._literal_start = number
        self._literal.append(text)

    def _flush(self) -> None:
        if self._literal:
            start = self._literal_start
            self._emit(start, f"_put({start}, {''.join(self._literal)!r})")
            self._literal = []

    def _text(self, line: str, where: Location) -> None:
        if self._script_syntax:
            line = line.replace("\\\\", "\\")
        if "$" not in line:
            self._add_literal(where.line, line + "\n")
            return
        self._flush()
        parts = [
            repr(part)
            if isinstance(part, str)
            else f"_show({sandbox.checked(part.expression)}, {part.style})"
            for part in placeholders.split(line + "\n", where, braced_only=self._script_syntax)
            if part
        ]
        self._emit(where.line, f"_put({-where.line}, ''.join(({', '.join(parts)},)))")

    def _statement(self, word: str, code: str, indent: str, where: Location) -> None:
        self._flush()
        if self._script_syntax:
            code = code.replace("$", "")
        if word in ("else", "elif") and self._last_word[-1] not in ("if", "elif", "for"):
            raise fault(f"this ${word} follows no $if", where, "indent it as far as its $if")
        if not _OPENS_BLOCK.match(code):
            if code.endswith(";") and not self._script_syntax:
                raise _looks_like_glsl(word, where)
            self._emit(where.line, "; ".join(sandbox.checked(code, "exec").split("\n")))
            return
        if not re.search(r":\s*(#.*)?$", code):
            raise fault(f"a ${word} line must end with a colon", where)
        if word == "else":
            if not re.match(r"else\s*:", code):
                raise fault("$else takes no condition", where, "write $elif")
            header = "else:"
        else:
            prefix = "el" if word == "elif" else ""
            block = sandbox.checked(f"{code.removeprefix(prefix)}\n pass", "exec")
            header = prefix + block.split("\n")[0]
        self._emit(where.line, header)
        self._opener = (where.line, indent)


def _looks_like_glsl(name: str, where: Location) -> BuildError:
    hint = f"for GLSL that assigns to a placeholder, write ${{{name}}}; else drop the semicolon"
    return fault(f"a line that starts with `${name} =` is a template statement", where, hint)
