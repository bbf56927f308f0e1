"""Resolves `#include` ahead of the compiler, so that it reads nothing that the build has not.

Every directive is pointed at a rendered header under a flat, unique name. Whether a directive is
ever reached is the preprocessor's business, so a fault that depends on it, such as a missing
file, is left as an `#error` line.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from shadergen.diagnostics import (
    BuildError,
    Diagnostic,
    Location,
    display,
    fault,
    limit_hint,
    suggest,
)
from shadergen.model.shaders import Staged, Text
from shadergen.render.search import Search
from shadergen.storage import digest

_DIRECTIVE = re.compile(
    r"""#(?:[ \t]|\\\n|/\*.*?\*/)*include(?:[ \t]|\\\n)*(?:"([^"\n]*)"|<([^>\n]*)>)"""
)
_ONLY_COMMENTS = re.compile(r"(?:.*\*/)?\s*")
_FAULT = "#error shadergen_fault"


class Includes:
    def __init__(self, search: Search, render: Callable[[str], Text], max_depth: int) -> None:
        self._search = search
        self._render = render
        self._max_depth = max_depth
        self._found: dict[tuple[str, str], str | None] = {}
        self._names: dict[str, str] = {}
        self._staged: dict[str, list[Staged]] = {}
        self._children: dict[str, list[str]] = {}
        self._closures: dict[tuple[str, ...], tuple[Staged, ...]] = {}
        self._open: list[str] = []
        self._cycles: dict[str, list[str]] = {}

    def stage(self, name: str, path: str, text: Text) -> tuple[Staged, tuple[Staged, ...]]:
        """A shader's source, and every header that it can reach."""
        source, direct = self._rewrite(name, "source", path, text)
        key = tuple(direct)
        if key not in self._closures:
            reached, pending = set(), list(direct)
            while pending:
                if (header := pending.pop()) not in reached:
                    reached.add(header)
                    pending += self._children[header]
            files = (staged for header in reached for staged in self._staged[header])
            self._closures[key] = tuple(sorted(files, key=lambda staged: staged.name))
        return source, self._closures[key]

    def _rewrite(self, name: str, label: str, path: str, text: Text) -> tuple[Staged, list[str]]:
        source = text.text
        children: list[str] = []
        faults: dict[int, Diagnostic] = {}

        def replace(match: re.Match[str]) -> str:
            lead = source[source.rfind("\n", 0, match.start()) + 1 : match.start()]
            if lead and not _ONLY_COMMENTS.fullmatch(lead):
                return match[0]
            wanted, padding = match[1] or match[2] or "", "\n" * match[0].count("\n")
            found = self._find(wanted, path)
            if found is None or (found not in self._names and len(self._open) >= self._max_depth):
                line = source.count("\n", 0, match.start()) + 1
                if found:
                    raise self._too_deep(text.locate(line))
                hint = suggest(wanted, self._search.header_names)
                faults[line] = Diagnostic(f'cannot find the include "{wanted}"', hint=hint)
                return _FAULT + padding
            children.append(found)
            return f'#include "{self._header(found)}"{padding}'

        staged = _DIRECTIVE.sub(replace, source)
        return Staged(name, label, staged, digest(staged), text.locate, faults), children

    def _find(self, wanted: str, includer: str) -> str | None:
        if (wanted, includer) not in self._found:
            self._found[wanted, includer] = self._search.find(wanted, includer)
        return self._found[wanted, includer]

    def _too_deep(self, where: Location) -> BuildError:
        hint = limit_hint("include_depth")
        return fault(f"includes are nested deeper than the limit of {self._max_depth}", where, hint)

    def _header(self, path: str) -> str:
        """Stage a header, once, and give its name."""
        if path in self._open:
            self._cycles.setdefault(path, [*self._open[self._open.index(path) :], path])
        if path in self._names:
            return self._names[path]
        label = self._search.label(path)
        stem = re.sub(r"[^A-Za-z0-9]", "_", os.path.basename(path))[:40]
        name = self._names[path] = f"h{digest(label)[:10]}_{stem}.h"
        self._open.append(path)
        try:
            text = self._render(path)
            # Without a final line end, the includer's next line would join the header's last.
            text = text._replace(text=text.text.removesuffix("\n") + "\n")
            body, self._children[path] = self._rewrite(name, label, path, text)
            self._staged[path] = [body]
            if path in self._cycles:
                self._staged[path] = self._bounded(body, path)
        except BuildError as error:
            self._children[path] = []
            self._staged[path] = [_faulty(name, label, f"{_FAULT}\n", 1, error.diagnostics[0])]
        finally:
            self._open.pop()
        return name

    def _bounded(self, body: Staged, path: str) -> list[Staged]:
        """Wrap a header that includes itself, since no compiler stops an endless cycle."""
        inner = Staged(
            f"b{body.name}", body.label, body.text, body.digest, body.locate, body.faults
        )
        level = f"SHADERGEN_{body.name[:11]}_"
        lines = ["#if defined(SHADERGEN_STOP)"]
        for depth in range(self._max_depth):
            lines += [f"#elif !defined({level}{depth})", f"#define {level}{depth}"]
            lines += [f'#include "{inner.name}"', f"#undef {level}{depth}"]
        lines += ["#else", "#define SHADERGEN_STOP", _FAULT, "#endif", ""]
        cycle = self._cycles[path]
        directive = re.search(
            rf"include.*{re.escape(os.path.basename(path))}", last := self._search.read(cycle[-2])
        )
        diagnostic = Diagnostic(
            f"these headers include each other without end: {' -> '.join(map(display, cycle))}",
            Location(cycle[-2], last.count("\n", 0, directive.start()) + 1 if directive else 1),
            "give them include guards: #ifndef NAME_H, #define NAME_H, ..., #endif",
        )
        label = f"the guard of {body.label}"
        return [inner, _faulty(body.name, label, "\n".join(lines), len(lines) - 2, diagnostic)]


def _faulty(name: str, label: str, text: str, line: int, diagnostic: Diagnostic) -> Staged:
    where = diagnostic.where or Location(label)
    return Staged(name, label, text, digest(text), lambda _: where, {line: diagnostic})
