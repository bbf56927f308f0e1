"""Digests of the text that decides a shader's SPIR-V: no comments, lines or dead branches.

They hold without `-g`, and for a compiler that is given no macros and no version of its own.
None stands for a doubt; the whole text must then be the key.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from shadergen.languages.conditions import NAME, OPAQUE, UNKNOWN, Macros, decide
from shadergen.languages.directives import JOIN, blanked, comments, directives, version_line
from shadergen.model.jobs import OWN_LINE_MARK
from shadergen.storage import digest

# Earlier versions do not join lines, and ES allows nothing before its #version.
_VERSION = re.compile(r"#[ \t]*version[ \t]+4[2-6]0\b|\A#version 3[12]0 (es)\b")
_END_OF_PREAMBLE = re.compile(rf"\n#line [1-9]\d{{0,8}} {OWN_LINE_MARK}\n")
# What may follow each directive's name. A `#` that makes a string of an argument may not, since
# that string shows where blank space was.
_FORMS = {
    name: re.compile(form)
    for names, form in {
        "if elif error extension pragma version line": ".*",
        "ifdef ifndef undef": f"({NAME})",
        "else endif": "",
        "include": r'"([^"\\]+)"|<[\w./-]+>',
        "define": rf"({NAME})(?:(\([\w, ]*\))| |$)((?:[^#]|##)*)",
    }.items()
    for name in names.split()
}
_ODD_CHARACTER = re.compile(r"[^\t\n\0 -~]")
_LITERAL = re.compile(r'"(?:\\.|[^"\n])*"?|(?:\.\d|\d(?<!\w\d))(?:[\d.]*[eE][-+])?[\w.]*')
# glslang reports a bad literal in a dead branch too. These are sure to be good.
_GOOD_LITERAL = re.compile(
    r"""  "(?: [^"\\] | \\(?-i:[ntr"\\]) ){0,500}"
        | (?: 0x[\da-f]{1,8} | 0[0-7]{0,10} | [1-3]\d{9} | [1-9]\d{0,8} | 429496729[0-5] ) u?
        | (?: 0x[\da-f]{1,16} | 0 | [1-9]\d{0,18} ) u?l
        | (?: 0 | [1-9]\d{0,3} ) u?s
        | (?: \d+\.\d* | \.\d+ | \d+(?=e) ) (?: e[-+]?\d+ )? (?: [hl]?f )?""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_TOKEN = 1000
_START_OF_A_LINE_MACRO = re.compile(r"_(?<!\w_)(?:_(?:LI?|LINE?|LINE_|FI?|FILE?|FILE_)?)?\b")
_MOST_NESTING = 60  # of conditions and includes together; glslang allows 64 conditions
_MOST_INCLUDES = 5000
_ELSE = " 1"  # as a condition; no other starts with a space


class _DoubtError(Exception):
    pass


class _Segment(NamedTuple):
    """A directive, or the lines of code between two."""

    text: str
    name: str = ""
    form: re.Match[str] | None = None


class _Run(NamedTuple):
    """A part that is no condition, as the digest takes it, and what it defines or includes."""

    text: str
    macros: Macros
    header: str = ""


class _Branch(NamedTuple):
    condition: str
    names: frozenset[str]  # in the condition
    usually: bool | None  # whether it holds if none of these is defined
    body: list[_Node]


_Node = _Run | list[_Branch]


class _File(NamedTuple):
    body: list[_Node]
    code: str  # all of its lines that are not blank, without comments
    nesting: int
    version: re.Match[str] | None


def live_digest(text: str, headers: Mapping[str, str]) -> str | None:
    live = live_text(text, headers)
    return None if live is None or _may_count_lines(live) else digest(live)


def live_text(text: str, headers: Mapping[str, str]) -> str | None:
    """Of a staged source; `headers` has the text of each by the name that includes give it."""
    # A source's variants differ only in the macros of the preamble, so the rest is parsed once.
    parts = [text]
    if end := _END_OF_PREAMBLE.search(text):
        start, *defines = text[: end.start()].split("\n#define ")
        parts = [f"{start}\n", *(f"#define {each}\n" for each in defines), text[end.end() :]]
    first = _file(parts[0])
    if not first or not first.version:
        return None
    reader, macros = _Preprocessor(headers, strict=bool(first.version[1])), Macros()
    try:
        for part in parts:
            reader.read_file(part, macros, 0)
    except _DoubtError:
        return None
    # For a shader that has headers, glslang is given an extension, which its SPIR-V names.
    return "".join([str(bool(headers)), *reader.live])


@lru_cache(maxsize=256)
def code_digest(text: str) -> str | None:
    """Of one file with all of its branches. It holds in the shaders that have a live digest."""
    file = _file(text)
    return digest(file.code) if file and not _may_count_lines(file.code) else None


def _may_count_lines(code: str) -> bool:
    if "__LINE__" in code or "__FILE__" in code:
        return True
    return "##" in code and bool(_START_OF_A_LINE_MACRO.search(code))


class _Preprocessor:
    """Goes through the files as the preprocessor does, and keeps what it may not skip."""

    def __init__(self, headers: Mapping[str, str], strict: bool) -> None:
        self.live: list[str] = []
        self._headers, self._strict = headers, strict
        self._includes = 0

    def read_file(self, text: str, macros: Macros, depth: int) -> None:
        file = _file(text)
        if not file or depth + file.nesting > _MOST_NESTING:
            raise _DoubtError
        self._read(file.body, macros, depth)

    def _read(self, body: list[_Node], macros: Macros, depth: int) -> None:
        for node in body:
            if isinstance(node, list):
                self._choose(node, macros, depth + 1)
                continue
            self.live.append(node.text)
            macros.update(node.macros)
            if node.header:
                self._includes += 1
                if node.header not in self._headers or self._includes > _MOST_INCLUDES:
                    raise _DoubtError
                self.read_file(self._headers[node.header], macros, depth + 1)

    def _choose(self, branches: list[_Branch], macros: Macros, depth: int) -> None:
        """A branch that is taken keeps its bounds, since glslang checks less inside any `#if`."""
        outcomes: list[Macros] = []  # of each branch in doubt
        for condition, names, holds, body in branches:
            if holds is None or not macros.keys().isdisjoint(names):
                holds = decide(condition, macros, self._strict)
            if holds is None:
                self.live.append(f"#{'elif' if outcomes else 'if'} {condition}\n")
                outcomes.append(dict(macros))
                self._read(body, outcomes[-1], depth)
            elif holds:
                self.live.append("#else\n" if outcomes else "#if 1\n")
                self._read(body, macros, depth)
                break
        if holds or outcomes:
            self.live.append("#endif\n")
        for outcome in outcomes:
            for name, _ in outcome.items() ^ macros.items():
                states = {outcome.get(name), macros.get(name)}
                if len(states) > 1:
                    macros[name] = UNKNOWN if states & {None, UNKNOWN} else OPAQUE


@lru_cache(maxsize=2048)
def _file(text: str) -> _File | None:
    version = version_line(text)
    known = _VERSION.match(text, version.start) if version else None
    try:
        parts = list(_parts(text, version.start if version and known else -1))
        body, nesting = _tree(parts)
    except _DoubtError:
        return None
    return _File(body, "".join(part.text for part in parts), nesting, known)


def _parts(text: str, version_at: int) -> Iterator[_Segment]:
    """The directives, and the code between them."""
    code, end = _checked_code(text), 0
    for name, rest, start, stop in directives(text):
        rest = _tidy(rest)
        form = _FORMS[name].fullmatch(rest) if name in _FORMS else None
        unended = stop == len(text) and name != "endif"  # an error for most directives
        if not form or unended or (name == "version" and start != version_at):
            raise _DoubtError
        # glslang does not take a comment everywhere in these.
        exact = name == "version" or (name == "include" and not form[1])
        yield _Segment(_tidy(code[end:start], "\n"))
        yield _Segment(f"{text[start:stop]}\n" if exact else f"#{name} {rest}\n", name, form)
        end = stop
    yield _Segment(_tidy(code[end:], "\n"))


def _checked_code(text: str) -> str:
    """Without comments, if glslang is sure to take all of its tokens, dead or live."""
    code = blanked(text, True)
    joined = code.replace(JOIN, "")
    if (
        "\r" in text
        or text.rstrip("\n").endswith("\\")
        or ".#" in joined
        or _ODD_CHARACTER.search(code)
        or not all(map(_is_plain, comments(text)))
        or not all(map(_has_good_tokens, joined.split("\n")))
    ):
        raise _DoubtError
    return code


@lru_cache(maxsize=8192)  # a template's variants share most of their lines
def _has_good_tokens(line: str) -> bool:
    is_short = max(map(len, line.split()), default=0) <= _LONGEST_TOKEN
    return is_short and all(map(_GOOD_LITERAL.fullmatch, _LITERAL.findall(line)))


def _is_plain(comment: re.Match[str]) -> bool:
    """It is closed, and no backslash joins its lines."""
    return "\\\n" not in comment[0] and (comment[0][1] == "/" or comment[0].endswith("*/", 2))


@lru_cache(maxsize=4096)
def _tidy(code: str, line_end: str = "") -> str:
    """With single spaces, other than in a line that has a string, and with no blank lines."""
    lines = filter(None, map(str.strip, code.replace(JOIN, "").split("\n")))
    return "".join((line if '"' in line else " ".join(line.split())) + line_end for line in lines)


def _tree(parts: list[_Segment]) -> tuple[list[_Node], int]:
    """The parts under their conditions, and how deeply those are nested."""
    top: list[_Node] = []
    chains: list[list[_Branch]] = []  # each open `#if`
    nesting = 0
    for part in parts:
        body = chains[-1][-1].body if chains else top
        if part.name.startswith("if"):
            chains.append([_branch(part)])
            body.append(chains[-1])
            nesting = max(nesting, len(chains))
        elif part.name == "endif" and chains:
            chains.pop()
        elif part.name in ("elif", "else", "endif"):
            if not chains or chains[-1][-1].condition == _ELSE:
                raise _DoubtError
            chains[-1].append(_branch(part))
        elif part.text:
            body.append(_run(part))
    if chains:
        raise _DoubtError
    return top, nesting


def _branch(part: _Segment) -> _Branch:
    assert part.form
    test = {"ifdef": "defined ", "ifndef": "!defined ", "else": _ELSE}.get(part.name, "")
    condition = test + part.form[0]
    names = frozenset(re.findall(NAME, condition))
    return _Branch(condition, names, decide(condition, {}, strict=True), [])


def _run(part: _Segment) -> _Run:
    text, name, form = part
    if not form:
        # Inside a macro's call, or after its name, the directive that follows is an error.
        closed = text.endswith((";\n", "{\n", "}\n")) and not _may_stay_open(text)
        return _Run(text if closed else f"{text}#\n", {})
    if name == "define":
        if _may_stay_open(form[3]):
            raise _DoubtError
        return _Run(text, {form[1]: OPAQUE if form[2] or not form[3] else form[3]})
    if name == "undef":
        return _Run(text, {form[1]: None})
    if name == "include":
        return _Run("#include\n", {}, form[1] or form[0])
    return _Run("" if re.fullmatch(r"#line \d{1,9}(?: \d{1,9})?\n", text) else text, {})


def _may_stay_open(code: str) -> bool:
    """Whether it has a `(` that it does not close."""
    depth = 0
    for sign in re.findall(r'\(|\)|"(?:\\.|[^"])*"', code):
        depth = max(depth + (sign == "(") - (sign == ")"), 0)
    return depth > 0
