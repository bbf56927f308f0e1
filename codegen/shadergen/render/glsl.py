"""A rendered GLSL template becomes a job for the compiler, whose preprocessor does the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location
from shadergen.inputs.project import Project
from shadergen.languages.directives import has_version, version_line
from shadergen.languages.scan import scan_glsl
from shadergen.model.jobs import OWN_LINE_MARK, Job, Staged, Text
from shadergen.model.variants import Variant
from shadergen.render import advice
from shadergen.render.flags import flags_for, subgroup_size_for
from shadergen.render.includes import Includes
from shadergen.render.renderer import Rendered, Renderer, Variables
from shadergen.storage import digest


class Prelude(NamedTuple):
    version: str = ""  # its #version line, if it has one
    text: str = ""  # all the rest


class GlslRenderer(Renderer):
    language = "glsl"

    def __init__(self, project: Project, supports: Callable[[str], bool] = lambda _: True) -> None:
        """`supports` tells whether the compiler has an extension."""
        own = {"precision": "highp", "format": "rgba32f", "compiler_supports": supports}
        super().__init__(project, own)
        self._includes: dict[tuple[bool, tuple[str, ...]], Includes] = {}
        self._prelude_path = str(self._settings.prelude or "")
        self._prelude = Prelude()
        if self._prelude_path:
            self._prelude = _split_prelude(self._rendered_header(self._prelude_path).text)

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        subgroup_size = subgroup_size_for(variant, self._settings)
        text = self._text(variant, self._variables_of(variant, pairs))
        comment, registrations = self._declared(variant, pairs, text)

        includes = self._includes_for(variant.template.plain, variant.controls.include_dirs)
        name, path = f"{variant.name}.glsl", variant.template.path
        source, headers, warnings = includes.stage(name, path, text, self._prelude_path)
        level = self._expand(variant.controls.optimize, variant, variant.controls.optimize_where)
        flags = flags_for(variant, level, (source, *headers), self._settings, self._preset)
        if not flags.stage:  # then the compiler falls back on the file's ending
            source = source._replace(name=f"{variant.name}.{variant.template.stage}")
        warnings += advice.undefined_macros(
            variant, (source, *headers), self._search.read, self._settings
        )

        macros = {**self._settings.macros, **variant.controls.macros}
        glsl = with_preamble(text.text, macros, self._prelude)
        job = Job(self._with_preamble(source, macros, includes), headers, flags)
        return Rendered(variant, glsl, comment, registrations, job, subgroup_size, warnings)

    def _with_preamble(
        self, source: Staged, macros: Mapping[str, str | None], includes: Includes
    ) -> Staged:
        """The compiler gets the prelude as a header, so that an error in it has its own line."""
        prelude = self._prelude
        if self._prelude_path:
            prelude = prelude._replace(text=includes.directive(self._prelude_path))
        text = with_preamble(source.text, macros, prelude)
        return source if text is source.text else source._replace(text=text, digest=digest(text))

    def _text(self, variant: Variant, variables: Variables) -> Text:
        path = variant.template.path
        text = self._of_variant(variant, path, variant.template.jinja, variables)
        if variant.template.jinja and not variant.template.plain and not self._prelude.version:
            text = _with_default_start(text, path, {**self.variables, **variant.params})
        known = self._prelude.version or "-std=" in " ".join(variant.controls.flags)
        if not known and not has_version(text.text) and scan_glsl(text.text, False).has_main:
            hint = "if a script adds it, put that text in a file and name it with --prelude"
            where = Location(path, 1)
            raise BuildError(
                Diagnostic("this shader has no #version line", where, hint, code=Code.SHARED)
            )
        return text

    def _includes_for(self, plain: bool, folders: tuple[str, ...]) -> Includes:
        if (plain, folders) not in self._includes:
            render, depth = partial(self._header, plain=plain), self._settings.limits.include_depth
            self._includes[plain, folders] = Includes(self._search, render, depth, plain, folders)
        return self._includes[plain, folders]

    def _header(self, path: str, plain: bool) -> Text:
        if path == self._prelude_path:
            self._search.read(path)
            return Text(self._prelude.text, partial(Location, path))
        return self._as_it_is(path) if plain else self._rendered_header(path)

    def _rendered_header(self, path: str) -> Text:
        params: Mapping[str, Any] = {}
        if variant := self._search.generated.get(path):
            self._search.read(variant.where.path)  # the header changes with its params
            path, params = variant.template.path, variant.params
        try:
            return self._template(path, False, partial(self._variables_for, params), bool(params))
        except BuildError as error:
            diagnostic = error.diagnostics[0]
            if diagnostic.code == Code.UNKNOWN_NAME:
                note = "a header sees only global variables; pass a parameter to it by #define"
                diagnostic = diagnostic._replace(notes=(note,))
            raise BuildError(diagnostic) from None


def _with_default_start(text: Text, path: str, values: Mapping[str, Any]) -> Text:
    if has_version(text.text):
        return text
    start = (
        f"#version 450 core\n#define PRECISION {values['precision']}\n"
        f"#define FORMAT {values['format']}\n"
    )
    height = start.count("\n")
    return Text(
        start + text.text,
        lambda line: text.locate(line - height) if line > height else Location(path, 1),
        text.counts_bindings,
    )


def _split_prelude(text: str) -> Prelude:
    """Its lines keep their numbers."""
    if not (version := version_line(text)):
        return Prelude("", text)
    line = text[version.start : version.end] + "\n"
    return Prelude(line, text[: version.start] + "\n" * line.count("\n") + text[version.end + 1 :])


def with_preamble(text: str, macros: Mapping[str, str | None], prelude: Prelude) -> str:
    """The macros and then the prelude go after the `#version` line.

    A `#line` ends them, so the compiler counts the author's lines, in `__LINE__` too.
    """
    lines = [
        f"#define {name} {value}".rstrip() for name, value in macros.items() if value is not None
    ]
    lines += [prelude.text.rstrip("\n")] if prelude.text.strip() else []
    if not lines and (not prelude.version or version_line(text)):
        return text
    start, body, number = prelude.version, text, 1
    if own := version_line(text):
        start, body = text[: own.end] + "\n", text[own.end + 1 :]
        number += start.count("\n")
    version = own or version_line(prelude.version)
    if version and re.match("1[45]0", version.rest):  # before 330, it is the directive's own line
        number -= 1
    return "".join(
        [start, *(f"{line}\n" for line in lines), f"#line {number} {OWN_LINE_MARK}\n", body]
    )
