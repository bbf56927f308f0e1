"""Resolves `#include` ahead of the compiler, so that it reads nothing that the build has not.

Every directive is pointed at a rendered header under a flat, unique name. Whether a directive is
ever reached is the preprocessor's business, so a fault that depends on it, such as a missing
file, is left as an `#error` line.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from os.path import realpath
from typing import NamedTuple

from shadergen.diagnostics import (
    BuildError,
    Code,
    Diagnostic,
    Location,
    display,
    fault,
    limit_hint,
    suggest,
)
from shadergen.inputs.search import Search
from shadergen.languages.directives import Include, includes
from shadergen.model.jobs import Staged, Text
from shadergen.model.units import Reads
from shadergen.render.cycles import find_cycles
from shadergen.storage import digest

_FAULT = "#error shadergen_fault"


class _IncludeNode(NamedTuple):
    """A rendered file, and the headers that it includes, each with the line that does."""

    file: Staged
    children: dict[str, int]
    counts_bindings: bool = False
    warnings: tuple[Diagnostic, ...] = ()


class _ReachedHeaders(NamedTuple):
    """All that some includes lead to."""

    files: tuple[Staged, ...]
    counting: list[str]  # the headers that call next_binding()
    reads: Reads
    warnings: list[Diagnostic]


class Includes:
    """What a header is staged as depends on the files alone, not on who asked for it first."""

    def __init__(
        self,
        search: Search,
        render: Callable[[str], Text],
        max_depth: int,
        plain: bool,
        folders: Sequence[str],
    ) -> None:
        """`plain`: as a compiler does it. `folders` are those of a params entry or of a call."""
        self._search = search
        self._render = render
        self._max_depth = max_depth
        self._plain, self._folders = plain, folders
        self._names: dict[str, str] = {}
        self._headers: dict[str, _IncludeNode] = {}
        self._reads: dict[str, Reads] = {}
        self._reaches: dict[tuple[str, ...], _ReachedHeaders] = {}

    def stage(
        self, name: str, path: str, text: Text, prelude: str | None = None
    ) -> tuple[Staged, tuple[Staged, ...], list[Diagnostic]]:
        """A shader's source, every header that it can reach with the prelude, and warnings."""
        source = self._rewrite(name, "source", path, text)
        if prelude:
            source = source._replace(children={prelude: 1, **source.children})
        key = tuple(source.children)
        if key not in self._reaches:
            self._reaches[key] = self._reach(source)
        reach = self._reaches[key]
        self._search.files.note(reach.reads)
        warnings = [*source.warnings, *reach.warnings]
        return self._with_one_counter(source, reach.counting), reach.files, warnings

    def directive(self, path: str) -> str:
        return f'#include "{self._name(path)}"'

    def _find(self, include: Include, includer: str) -> tuple[str | None, str | None]:
        """The header, and the one that glslc would take."""
        name, folders = include.wanted, self._folders
        glslcs = self._search.find_as_glslc(name, includer if include.quoted else None, folders)
        return glslcs if self._plain else self._search.find(name, includer, folders), glslcs

    def _rewrite(self, name: str, label: str, path: str, text: Text) -> _IncludeNode:
        source = text.text
        children: dict[str, int] = {}
        faults: dict[int, Callable[[], Diagnostic]] = {}
        parts, warnings, line, end = [], [], 1, 0
        for include in _possible_includes(source):
            line += source.count("\n", end, include.start)
            found, glslcs = self._find(include, path)
            if found is None:
                faults[line] = partial(missing_include, include.wanted, self._search)
            else:
                children.setdefault(found, line)
                if glslcs and glslcs != found and realpath(found) != realpath(glslcs):
                    warnings.append(_not_as_glslc(include, found, glslcs, text.locate(line)))
            # The directive keeps its height, since `__LINE__` after it depends on that.
            height = source.count("\n", include.start, include.end)
            parts += [source[end : include.start], self.directive(found) if found else _FAULT]
            parts += ["/*", "\n" * height, "*/"] if height else []
            line, end = line + height, include.end
        staged = "".join([*parts, source[end:]])
        file = Staged(name, label, staged, digest(staged), text.locate, faults)
        return _IncludeNode(file, children, text.counts_bindings, tuple(warnings))

    def _name(self, path: str) -> str:
        if path not in self._names:
            stem = re.sub(r"[^A-Za-z0-9]", "_", os.path.basename(path))[:40]
            # One header may be staged in several ways in a build.
            folders = (os.path.join(realpath(each), "") for each in self._folders)
            way = [*["plain"] * self._plain, *map(self._search.label, folders)]
            identity = "\n".join([self._search.label(path), *way])
            self._names[path] = f"h{digest(identity)[:10]}_{stem}.h"
        return self._names[path]

    def _header(self, path: str) -> _IncludeNode:
        if path not in self._headers:
            with self._search.files.recording() as self._reads[path]:
                self._headers[path] = self._stage_header(path)
        return self._headers[path]

    def _stage_header(self, path: str) -> _IncludeNode:
        name, label = self._name(path), self._search.label(path)
        try:
            text = self._render(path)
        except BuildError as error:
            return _IncludeNode(_faulty(name, label, f"{_FAULT}\n", 1, error.diagnostics[0]), {})
        # Without a final line end, the includer's next line would join the header's last.
        whole = text.text.removesuffix("\n") + "\n"
        if text.counts_bindings:
            whole += f"#define {_counter_macro(name)}\n"
        return self._rewrite(name, label, path, text._replace(text=whole))

    def _reach(self, source: _IncludeNode) -> _ReachedHeaders:
        """Walks the includes as a preprocessor does that reaches them all, and finds guards."""
        seen: dict[str, _IncludeNode] = {}
        nesting: dict[str, tuple[_IncludeNode, Iterator[str]]] = {
            "": (source, iter(source.children))
        }
        has_cycle = False
        while nesting:
            includer, children = next(reversed(nesting.values()))
            path = next(children, None)
            if path is None:
                nesting.popitem()
            elif path in seen:
                has_cycle = has_cycle or path in nesting
            elif len(nesting) > self._max_depth:
                raise too_deep(self._max_depth, includer.file.locate(includer.children[path]))
            else:
                seen[path] = self._header(path)
                nesting[path] = (seen[path], iter(seen[path].children))
        files: list[Staged] = []
        reads = Reads.empty()
        graph = {path: node.children for path, node in seen.items()}
        cycles = find_cycles(graph, lambda path: seen[path].file.label) if has_cycle else {}
        for path, node in seen.items():
            reads.include(self._reads[path])
            files += self._bounded(node.file, cycles[path]) if path in cycles else [node.file]
        counting = [path for path, node in seen.items() if node.counts_bindings]
        warnings = [each for node in seen.values() for each in node.warnings]
        return _ReachedHeaders(
            tuple(sorted(files, key=lambda file: file.name)), counting, reads, warnings
        )

    def _bounded(self, body: Staged, cycle: list[str]) -> list[Staged]:
        """Wrap a header that includes itself, since no compiler stops an endless cycle."""
        inner = body._replace(name=f"b{body.name}")
        level = "SHADERGEN_LEVEL_"
        lines = ["#if defined(SHADERGEN_STOP)"]
        for depth in range(self._max_depth):
            lines += [f"#elif !defined({level}{depth})", f"#define {level}{depth}"]
            lines += [f'#include "{inner.name}"', f"#undef {level}{depth}"]
        lines += ["#else", "#define SHADERGEN_STOP", _FAULT, "#endif", ""]
        last = self._headers[cycle[-2]]
        diagnostic = Diagnostic(
            f"these headers include each other without end: {' -> '.join(map(display, cycle))}",
            last.file.locate(last.children[cycle[0]]),
            "give them include guards: #ifndef NAME_H, #define NAME_H, ..., #endif",
        )
        label = f"the guard of {body.label}"
        return [inner, _faulty(body.name, label, "\n".join(lines), len(lines) - 2, diagnostic)]

    def _with_one_counter(self, source: _IncludeNode, headers: list[str]) -> Staged:
        """Each file counts from 0, so the source ends by failing if two that count were reached."""
        reached = {path: f"defined({_counter_macro(self._name(path))})" for path in headers}
        if source.counts_bindings:
            reached = {"the shader": "1", **reached}
        if len(reached) < 2:
            return source.file
        text, faults = source.file.text + "\n", dict(source.file.faults)
        for first, second in itertools.combinations(reached, 2):
            faults[text.count("\n") + 2] = partial(self._counts_again, second, first)
            text += f"#if {reached[first]} && {reached[second]}\n{_FAULT}\n#endif\n"
        return source.file._replace(text=text, digest=digest(text), faults=faults)

    def _counts_again(self, header: str, other: str) -> Diagnostic:
        line = self._search.read(header).partition("next_binding")[0].count("\n") + 1
        message = f"next_binding() starts at 0 in each file, and {display(other)} calls it too"
        hint = "call it in one file, and hand the numbers on with #define"
        return Diagnostic(message, Location(header, line), hint)


def _possible_includes(text: str) -> list[Include]:
    """Also any that a backslash in a comment hides, which it does only in some versions."""
    found = {each.start: each for each in includes(text)}
    if "\\\n" in text:
        found = {**{each.start: each for each in includes(text, continued=False)}, **found}
    return sorted(found.values())


def _not_as_glslc(include: Include, found: str, glslcs: str, where: Location) -> Diagnostic:
    message = f'"{include.wanted}" is {display(found)} here, but glslc would take {display(glslcs)}'
    hint = "a file's own folder and the source folders come before -I; rename one of the two"
    return Diagnostic(message, where, hint, severity="warning")


def too_deep(limit: int, where: Location) -> BuildError:
    message = f"includes are nested deeper than the limit of {limit}"
    return fault(message, where, limit_hint("include_depth"))


def missing_include(wanted: str, search: Search) -> Diagnostic:
    headers, ending = search.headers, os.sep + os.path.normpath(wanted)
    hint = suggest(wanted, map(os.path.basename, headers)) or "name its folder with -I"
    if elsewhere := next((path for path in headers if path.endswith(ending)), None):
        hint = f"to find {display(elsewhere)}, add -I {display(elsewhere.removesuffix(ending))}"
    return Diagnostic(f'cannot find the include "{wanted}"', hint=hint, code=Code.SHARED)


def _counter_macro(header_name: str) -> str:
    return f"SHADERGEN_COUNTS_{header_name[:11]}"


def _faulty(name: str, label: str, text: str, line: int, diagnostic: Diagnostic) -> Staged:
    where = diagnostic.where or Location(label)
    return Staged(name, label, text, digest(text), lambda _: where, {line: lambda: diagnostic})
