"""Advice on what the author of a shader is likely to have meant."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from shadergen.diagnostics import Diagnostic, Location
from shadergen.languages.directives import Directive, directives
from shadergen.model.jobs import Staged
from shadergen.model.settings import Settings
from shadergen.model.variants import READ_BY_SHADERGEN, Variant

_MUSTACHE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*(?:\|[^{}\n]*)?\}\}")
_WORD = re.compile(r"\b[A-Za-z_]\w*")
# What glslang says of a shader of another stage, and of one in which a macro is not defined.
_WRONG_STAGE = re.compile(r"not supported in this stage|cannot be used in a \w+ shader")
_NO_MACRO = re.compile(r"unexpected IDENTIFIER|'[A-Z][A-Z0-9_]+' : undeclared|'#error'")


def advice_for_many(errors: Sequence[Diagnostic]) -> str:
    """For a tree that fails all over. It names a cause only if the errors point to it."""
    said = [(error.where and error.where.path, error.message) for error in errors]
    misplaced = {path for path, message in said if _WRONG_STAGE.search(message)}
    hints = []
    if misplaced:
        hints.append(
            "some are of another stage than they are built as: give them its ending, "
            "such as .frag, or STAGE in params"
        )
    if any(_NO_MACRO.search(message) for path, message in said if path not in misplaced):
        hints.append(
            "if they need macros, give --macro or `macros` in params, "
            "or let `shadergen adopt` read them from your script"
        )
    return "; ".join([*hints, "--exclude skips files, and --only shows one shader's errors"])


def mustaches(path: str, source: str, known: Collection[str]) -> Iterator[Diagnostic]:
    for match in _MUSTACHE.finditer(source):
        if match[1] in known:
            where = Location(path, source.count("\n", 0, match.start()) + 1)
            message = f"{match[0]} is not a placeholder, and stays as it is"
            yield Diagnostic(message, where, f"write ${{{match[1]}}}", severity="warning")


def undefined_macros(
    variant: Variant, files: Sequence[Staged], read: Callable[[str], str], settings: Settings
) -> Iterator[Diagnostic]:
    """Of the variables that the preprocessor tests, though nothing makes them macros.

    A `#define` in the template counts even if this variant's text leaves it out.
    """
    given: Mapping[str, Any] = {**settings.defines, **variant.params}
    suspects = given.keys() - {*READ_BY_SHADERGEN, *variant.controls.macros, *settings.macros}
    for file in files if suspects else ():
        tests = _tests(file.text)
        for name in sorted(suspects & tests.keys()):
            texts = (read(variant.template.path), *(each.text for each in files))
            if not any(name in _defined(text) for text in texts):
                suspects.remove(name)
                hint = f"to define it for the preprocessor, use --macro {name}=... in place of -D"
                if name in variant.params:
                    hint = (
                        f"to define it for the preprocessor, add `macros: [{name}]` to the params"
                    )
                message = f"{name} is tested as a macro here, but it is only a template variable"
                where = file.locate(tests[name].line(file.text))
                yield Diagnostic(message, where, hint, severity="warning")


@lru_cache(maxsize=1024)  # a header has one text for all shaders
def _tests(text: str) -> dict[str, Directive]:
    """The first condition that has each name."""
    tests = (each for each in reversed(directives(text)) if each.name.startswith(("if", "elif")))
    return {name: test for test in tests for name in _WORD.findall(test.rest)}


@lru_cache(maxsize=256)
def _defined(text: str) -> frozenset[str]:
    defines = (each.rest for each in directives(text) if each.name == "define")
    return frozenset(name[0] for name in map(_WORD.match, defines) if name)
