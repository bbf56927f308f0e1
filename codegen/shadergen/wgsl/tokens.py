"""Splits WGSL into tokens, and finds which `<` and `>` enclose template lists."""

from __future__ import annotations

import re
from collections.abc import Iterator

Word = tuple[str, str, int]  # kind, text and offset; a keyword or a symbol is its own kind

_KEYWORDS = frozenset("""
alias break case const const_assert continue continuing default diagnostic discard else enable false
fn for if let loop override requires return struct switch true var while _""".split())  # fmt: skip
_RESERVED = frozenset("""
NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast
catch class co_await co_return co_yield coherent column_major common compile compile_fragment
concept const_cast consteval constexpr constinit crate debugger decltype delete demote
demote_to_helper do dynamic_cast enum explicit export extends extern external fallthrough filter
final finally friend from fxgroup get goto groupshared highp impl implements import inline
instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut mutable
namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null
nullptr of operator package packoffset partition pass patch pixelfragment precise precision premerge
priv protected pub public readonly ref regardless register reinterpret_cast require resource
restrict self set shared sizeof smooth snorm static static_assert static_cast std subroutine super
target template this thread_local throw trait try type typedef typeid typename typeof union unless
unorm unsafe unsized use using varying virtual volatile wgsl where with writeonly
yield""".split())  # fmt: skip

_BREAKS = r"\n\v\f\r\x85\u2028\u2029"
_BLANKS = rf" \t\u200e\u200f{_BREAKS}"
_FOREIGN = rf"[^\x00-\x7f{_BLANKS}]"
_TOKEN = re.compile(
    rf"""(?: [{_BLANKS}]+ | //[^{_BREAKS}]* )*
    (?: (?P<NAME> (?:[A-Za-z_]|{_FOREIGN}) \w* (?:{_FOREIGN}\w*)* )
      | (?P<NUMBER> (?: 0[xX][0-9a-fA-F.]*[pP][+-] | (?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]
                      | 0[xX][0-9a-fA-F]*\. | [0-9]+\. | \.?[0-9] ) \w* )
      | (?P<comment> /\* )
      | (?P<symbol> -> | && | \|\| | \+\+ | -- | (?:<<|>>|[-+*/%&|^=!<>])=? | [~@()\[\]{{}}.,:;] )
      | (?P<end> \Z )
      | (?P<stray> . ) )""",
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(
    r"""(?: 0 | [1-9]\d* ) [iufh]? | (?: \d*\.\d+ | \d+\. ) (?:e[+-]?\d+)? [fh]? | \d+e[+-]?\d+[fh]?
    | 0x[\da-f]+[iu]? | 0x (?: [\da-f]*\.[\da-f]+ | [\da-f]+\.? ) (?:p[+-]?\d+[fh]?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_CAPITAL_SUFFIX = re.compile(r".*[IUH]|(?!0[xX]).*F|.*[pP].*F")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_UPDATES = frozenset("+= -= *= /= %= &= |= ^= <<= >>=".split())
_ENDS_OF_EXPRESSIONS = _UPDATES | {"=", ";", "{", ":"}
_OPERATORS = frozenset("/ % + | ^ << >> < > <= >= == != && ||".split())  # never a prefix
_KINDS = {**dict.fromkeys(_UPDATES, "UPDATE"), **dict.fromkeys(_OPERATORS, "OPERATOR")}


class Fault(Exception):
    """An error inside this package, which knows places as offsets into the text."""

    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


def tokenize(source: str) -> list[Word]:
    if "\0" in source:
        raise Fault("WGSL may not hold a null character", source.index("\0"))
    return _with_templates(list(_words(source)))


def _words(source: str) -> Iterator[Word]:
    position, previous = 0, ""
    while match := _TOKEN.match(source, position):
        kind = match.lastgroup or ""
        text, position = match[kind], match.end()
        offset = position - len(text)
        if kind == "symbol":
            kind = _KINDS.get(text, text)
        elif kind == "NAME":
            if previous != "@":
                kind = text if text in _KEYWORDS else _checked_name(text, offset)
        elif kind == "NUMBER":
            if not _NUMBER.fullmatch(text) or _CAPITAL_SUFFIX.fullmatch(text):
                raise Fault(f"'{text}' is not a number", offset)
        elif kind == "comment":
            position = _end_of_comment(source, offset)
            continue
        elif kind == "stray":
            raise Fault(f"unexpected character {text!r}", offset)
        else:
            return
        previous = text
        yield kind, text, offset


def _checked_name(text: str, offset: int) -> str:
    if text in _RESERVED:
        raise Fault(f"'{text}' is a reserved word", offset)
    if text.startswith("__"):
        raise Fault(f"'{text}': a name may not start with two underscores", offset)
    if not text.isidentifier():  # Python and WGSL share Unicode's rule
        for index, character in enumerate(text):
            if not ("a" * bool(index) + character).isidentifier():
                raise Fault(f"unexpected character {character!r}", offset + index)
    return "NAME"


def _end_of_comment(source: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise Fault("this comment is never closed", start)


def _with_templates(words: list[Word]) -> list[Word]:
    """The specification's template list discovery, on tokens instead of characters."""
    found: list[Word] = []
    pending: list[tuple[int, int]] = []  # where each candidate `<` is, and its depth in brackets
    depth = 0
    for index, (kind, text, offset) in enumerate(words):
        while pending and text.startswith(">") and pending[-1][1] == depth:
            start, _ = pending.pop()
            found[start] = ("_OPEN", "<", found[start][2])
            found.append(("_CLOSE", ">", offset))
            text, offset = text[1:], offset + 1
            kind = _KINDS.get(text, text)
        if text == "<" and found and found[-1][0] in ("NAME", "var"):
            pending.append((len(found), depth))
        elif text in ("(", "["):
            depth += 1
        elif text in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
            depth -= text in (")", "]")
        elif text in _ENDS_OF_EXPRESSIONS:
            pending.clear()
            depth = 0
        elif text == "--" and _starts_operand(words[index + 1 : index + 2]):  # as in `a--b`
            found.append(("-", "-", offset))
            kind, text, offset = "-", "-", offset + 1
        if text:
            found.append((kind, text, offset))
    return found


def _starts_operand(following: list[Word]) -> bool:
    return any(kind not in (";", ")") for kind, _, _ in following)
