"""WGSL's grammar. Operators form flat chains here, and `PRECEDENCE` says how they group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from shadergen.wgsl.tokens import Fault, tokenize

Node = Any  # a Tree, whose `children` are as its rule says, or a Token; None for a part left out

_GRAMMAR = r"""
start: directive* _declaration*
directive: "enable" _names ";" -> enable
    | "requires" _names ";" -> requires
    | "diagnostic" arguments ";" -> diagnostic
_names: NAME | NAME "," | NAME "," _names
_declaration: ";" | global | const ";" | override | alias | struct | function | assertion ";"
global: attributes var ";"
override: attributes "override" NAME annotation initializer ";"
alias: "alias" NAME "=" type ";"
struct: "struct" NAME "{" fields "}"
function: attributes "fn" NAME "(" [fields] ")" [result] block
result: "->" attributes type
fields: field ("," field)* ","?
field: attributes NAME ":" type
attributes: attribute*
attribute: "@" NAME [arguments]
assertion: "const_assert" expression
var: "var" [template] NAME annotation initializer
const: "const" NAME annotation "=" expression
let: "let" NAME annotation "=" expression
?annotation: [":" type]
?initializer: ["=" expression]
type: NAME [template]

block: attributes "{" _statement* "}"
_statement: ";" | _simple ";" | assertion ";" | block | if | switch | loop | for | while
    | "return" expression? ";" | "break" ";" | "continue" ";" | "discard" ";"
_simple: var | const | let | call | assignment
assignment: target ("=" | UPDATE) expression | target ("++" | "--") | "_" "=" expression
!?target: place | ("*" | "&") target -> unary
?place: NAME -> name | "(" target ")" -> group
    | place "[" expression "]" -> index | place "." NAME -> member
if: attributes "if" expression block ("else" "if" expression block)* ("else" block)?
switch: attributes "switch" expression attributes "{" clause+ "}"
clause: ("case" _selectors | "default") ":"? block
_selectors: _selector | _selector "," | _selector "," _selectors
_selector: expression | "default"
loop: attributes "loop" attributes "{" _statement* continuing? "}"
continuing: "continuing" attributes "{" _statement* ("break" "if" expression ";")? "}"
for: attributes "for" "(" _simple? ";" expression? ";" _simple? ")" block
while: attributes "while" expression block

!?expression: unary | unary ((OPERATOR | "-" | "*" | "&") unary)+ -> chain
!?unary: primary | ("-" | "!" | "~" | "*" | "&") unary
?primary: NAME [template] -> name | call | literal | "(" expression ")" -> group
    | primary "[" expression "]" -> index | primary "." NAME -> member
!literal: NUMBER | "true" | "false"
call: NAME [template] arguments
arguments: "(" _list? ")"
template: _OPEN _list _CLOSE
_list: expression ("," expression)* ","?
%declare NAME NUMBER OPERATOR UPDATE _OPEN _CLOSE
"""
_DESCRIPTIONS = {"NAME": "a name", "_CLOSE": "'>'", "$END": "the end of the text"}

COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_BITWISE = ("&", "|", "^")
_LOGICAL = ("&&", "||")
_SHIFTS = ("<<", ">>")
_LEVELS = (_LOGICAL + _BITWISE, COMPARISONS, _SHIFTS, ("+", "-"), ("*", "/", "%"))
PRECEDENCE = {operator: level for level, each in enumerate(_LEVELS) for operator in each}


class _Tokens(Lexer):
    def __init__(self, configuration: Any) -> None:
        self._names = {each.pattern.value: each.name for each in configuration.terminals}

    def lex(self, source: str) -> Iterator[Token]:  # type: ignore[override]
        for kind, text, offset in tokenize(source):
            yield Token(self._names.get(kind, kind), text, offset)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer=_Tokens)


def parse(source: str) -> list[Node]:
    """The directives and declarations."""
    try:
        return _parser().parse(source).children
    except UnexpectedToken as error:
        raise _syntax_error(source, error) from None


def offset_of(node: Node) -> int:
    """Of its first token that the tree keeps."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            return node.start_pos or 0
        if isinstance(node, Tree):
            pending += reversed(node.children)
    return 0


def fault(message: str, node: Node) -> Fault:
    return Fault(message, offset_of(node))


def items(node: Node) -> list[Node]:
    """The children of a list that may be left out."""
    return [] if node is None else list(node.children)


def _syntax_error(source: str, error: UnexpectedToken) -> Fault:
    symbols = {each.name: f"'{each.pattern.value}'" for each in _parser().terminals}
    accepted = {(symbols | _DESCRIPTIONS).get(name, name) for name in error.accepts}
    at_end = error.token.type == "$END"
    offset = len(source) if at_end else offset_of(error.token)
    found = _DESCRIPTIONS["$END"] if at_end else f"'{error.token}'"
    if at_end or ("';'" in accepted and "'@'" not in accepted):
        end = max(at + len(text) for _, text, at in tokenize(source) if at < offset)
        if "\n" in source[end:offset]:  # the line that lacks it, not the next
            offset = end
    return Fault(f"expected {_wanted(accepted)}, found {found}", offset)


def _wanted(accepted: set[str]) -> str:
    if "'struct'" in accepted:
        return "a declaration"
    if "'return'" in accepted:
        return "a statement or '}'"
    if "NUMBER" in accepted:
        return "an expression"
    if "UPDATE" in accepted:
        return "an assignment or a call"
    if "OPERATOR" in accepted:  # leave out all that would only make the expression longer
        accepted = accepted & {"';'", "','", "')'", "']'", "'{'", "':'", "'>'"}
    return " or ".join(sorted(accepted - {"_OPEN", "'@'"}))


def check_chain(operators: Sequence[Node]) -> None:
    """Some binary operators may not follow one another without parentheses."""
    for first, second in pairwise(operators):
        pair = (first, second)
        mixes_bits = first != second and any(each in _BITWISE for each in pair)
        shifts = any(each in _SHIFTS for each in pair)
        if mixes_bits or (shifts and min(PRECEDENCE[first], PRECEDENCE[second]) >= 2):
            raise _needs_parentheses(first, second)
    for first, second in pairwise(each for each in operators if PRECEDENCE[each] < 2):
        if first in COMPARISONS and second in COMPARISONS:
            raise _needs_parentheses(first, second)
    for first, second in pairwise(each for each in operators if each in _LOGICAL):
        if first != second:
            raise _needs_parentheses(first, second)


def _needs_parentheses(first: Node, second: Node) -> Exception:
    return fault(f"mixing '{first}' and '{second}' needs parentheses", second)
