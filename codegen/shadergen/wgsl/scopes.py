"""Resolves names: which of the module's declarations each declaration uses."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from lark import Tree

from shadergen.wgsl.syntax import Node, check_chain, fault, items
from shadergen.wgsl.types import HALF_TYPES, is_predeclared

_WORD_ATTRIBUTES = ("builtin", "interpolate", "diagnostic")  # their arguments name no declaration
SCOPES = ("block", "loop", "continuing", "for")


class Resolver:
    """Also makes the checks that need a walk through every function's body."""

    def __init__(self, declared: Collection[str], has_f16: bool, knows_all_types: bool) -> None:
        self._declared = declared
        self._has_f16 = has_f16
        self._knows_all_types = knows_all_types
        self._scopes: list[set[str]] = []
        self._used: dict[str, None] = {}

    def uses(self, declaration: Node) -> list[str]:
        self._used = {}
        if declaration.data == "function":
            attributes, _, parameters, result, body = declaration.children
            self._visit((attributes, parameters, result))
            self._scopes.append(set())
            for parameter in items(parameters):
                self._declare(parameter.children[1])
            self._visit(body.children)
            self._scopes.pop()
        else:
            self._visit([declaration])
        return list(self._used)

    def _visit(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if not isinstance(node, Tree):
                continue
            kind, children = str(node.data), node.children
            if kind in ("name", "call", "type"):
                self._use(children[0], kind)
            elif kind == "chain" and len(children) > 3:
                check_chain(children[1::2])
            elif kind == "literal":
                if str(children[0]).endswith("h"):
                    self._need_f16(children[0])
                continue
            elif kind == "attribute" and children[0] in _WORD_ATTRIBUTES:
                continue
            if kind in SCOPES:
                self._scopes.append(set())
            self._visit(children)
            if kind in SCOPES:
                self._scopes.pop()
            elif kind in ("var", "let", "const") and self._scopes:
                self._declare(children[-3])  # only now: its initializer sees the outer name

    def _declare(self, name: Node) -> None:
        if name.value in self._scopes[-1]:
            raise fault(f"'{name}' is declared twice", name)
        self._scopes[-1].add(name.value)

    def _use(self, token: Node, kind: str) -> None:
        name = token.value
        for scope in self._scopes:
            if name in scope:
                return
        if name in self._declared:
            self._used[name] = None
        elif name in HALF_TYPES:
            self._need_f16(token)
        elif kind == "type" and self._knows_all_types and not is_predeclared(name):
            raise fault(f"unknown type '{name}'", token)

    def _need_f16(self, token: Node) -> None:
        if not self._has_f16:
            raise fault(f"'{token}' needs 'enable f16;' at the top of the shader", token)
