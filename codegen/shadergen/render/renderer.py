"""One variant becomes GLSL, its registrations and a job for the compiler."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, fault
from shadergen.inputs.scan import scan
from shadergen.inputs.search import Search
from shadergen.model.jobs import Job, Staged, Text
from shadergen.model.settings import Settings
from shadergen.model.values import fresh
from shadergen.model.variants import Registration, Variant, read_register_for
from shadergen.presets.default import BindingCounter
from shadergen.presets.preset import Preset
from shadergen.render import advice, lines
from shadergen.render.comment import Comment, read_comment
from shadergen.render.flags import flags_for
from shadergen.render.includes import Includes, Way
from shadergen.render.preamble import Prelude, split_prelude, with_preamble
from shadergen.render.stray_dollars import escape_stray_dollars
from shadergen.storage import digest

if TYPE_CHECKING:
    from shadergen.render.jinja import Dialect

_VERSION = re.compile(r"^(?:[^\n]*\*/)?[ \t]*#[ \t]*version\b", re.MULTILINE)


class Rendered(NamedTuple):
    variant: Variant
    glsl: str
    comment: Comment
    registrations: tuple[Registration, ...]
    job: Job
    subgroup_size: int
    warnings: list[Diagnostic]


class Renderer:
    def __init__(
        self, settings: Settings, preset: Preset, search: Search, supports: Callable[[str], bool]
    ) -> None:
        """`supports` tells whether the compiler has an extension."""
        always = {"precision": "highp", "format": "rgba32f", "compiler_supports": supports}
        self.variables = {**always, **preset.variables, **settings.defines}
        self._settings = settings
        self._preset = preset
        self._search = search
        self._includes: dict[Way, Includes] = {}
        self._dialects: dict[bool, Dialect] = {}
        self._prelude_path = str(settings.prelude or "")
        self._prelude = Prelude()
        if settings.prelude:
            self._prelude = split_prelude(self.header(self._prelude_path).text)

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        subgroup_size = _subgroup_size(variant, {**self._settings.defines, **variant.params})
        text = self._text(variant, pairs)
        comment = Comment()
        if not variant.template.plain:
            comment = read_comment(text, strict=self._preset.refuses_near_misses)
        own = [Registration(op, key, variant.register_where) for op, keys in pairs for key in keys]
        registrations = (*own, *comment.registrations) if variant.controls.registers else ()

        includes = self._includes_for(Way(variant.template.plain, variant.controls.include_dirs))
        name, path = f"{variant.name}.glsl", variant.template.path
        source, headers = includes.stage(name, path, text, self._prelude_path)
        level = self._expand(variant.controls.optimize, variant, variant.controls.optimize_where)
        flags = flags_for(variant, level, (source, *headers), self._settings, self._preset)
        if not flags.stage:  # then the compiler falls back on the file's ending
            source = source._replace(name=f"{variant.name}.{variant.template.stage}")
        warnings = list(
            advice.undefined_macros(variant, (source, *headers), self._search.read, self._settings)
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

    def _text(self, variant: Variant, pairs: list[tuple[str, list[str]]]) -> Text:
        # One op prints as a pair and several as a tuple of pairs, whatever the YAML looked like.
        register_for = None if not pairs else pairs[0] if len(pairs) == 1 else tuple(pairs)
        params, path = {**variant.params, "REGISTER_FOR": register_for}, variant.template.path
        variables = partial(self._variables_for, params, variant.where.path)
        if variant.template.plain:
            text = self._as_it_is(path)
        elif variant.template.jinja:
            text = self._leniently(partial(self._jinja, path, variables), variant.has_params)
        else:
            text = self._leniently(
                lambda lax: self._lines(path, variables(), lax), variant.has_params
            )
        known = self._prelude.version or "-std=" in " ".join(variant.controls.flags)
        if not known and not _VERSION.search(text.text) and scan(text.text, jinja=False).has_main:
            hint = "if a script adds it, put that text in a file and name it with --prelude"
            where = Location(path, 1)
            raise BuildError(
                Diagnostic("this shader has no #version line", where, hint, code=Code.SHARED)
            )
        return text

    def _leniently(self, render: Callable[[bool], Text], has_params: bool) -> Text:
        """A source without params gets a second try, with the stray `$` of its comments as text."""
        try:
            return render(False)
        except BuildError as error:
            if has_params or self._preset.script_syntax or error.diagnostics[0].code == Code.LIMIT:
                raise
        return render(True)

    def _read(self, path: str, lenient: bool) -> str:
        source = self._search.read(path)
        if lenient:
            known = self._variables_for({"NAME": "", "VARIANT_NAME": ""})
            source = escape_stray_dollars(source, known)
        return source

    def _as_it_is(self, path: str) -> Text:
        return Text(self._search.read(path), partial(Location, path))

    def _jinja(self, path: str, variables: Callable[[], dict[str, Any]], lenient: bool) -> Text:
        if lenient not in self._dialects:
            from shadergen.render.jinja import Dialect

            read, limits = partial(self._read, lenient=lenient), self._settings.limits
            self._dialects[lenient] = Dialect(self._search, read, limits, self.variables)
        values = variables()
        text = self._dialects[lenient].render(path, values, variables)
        if not self._prelude.version:
            text = _with_default_start(text, path, values)
        return _noting_the_counter(text, values)

    def _includes_for(self, way: Way) -> Includes:
        if way not in self._includes:
            render, depth = (
                partial(self._included, plain=way.plain),
                self._settings.limits.include_depth,
            )
            self._includes[way] = Includes(self._search, render, depth, way)
        return self._includes[way]

    def _included(self, path: str, plain: bool) -> Text:
        if path == self._prelude_path:
            self._search.read(path)
            return Text(self._prelude.text, partial(Location, path))
        return self._as_it_is(path) if plain else self.header(path)

    def _variables_for(self, params: Mapping[str, Any], params_file: str = "") -> dict[str, Any]:
        """The variables of one rendering. Counters start anew, and nothing in them is shared."""
        values = {"REGISTER_FOR": None, **self.variables, **params}
        for name, value in values.items():
            if isinstance(value, (list, dict, tuple)):
                values[name] = fresh(value)
        self._preset.complete(values, self.variables, params_file)
        return values

    def _lines(self, path: str, values: Mapping[str, Any], lenient: bool = False) -> Text:
        source, limits = self._preset.source(self._read(path, lenient)), self._settings.limits
        text = lines.render(source, path, values, limits, self._preset.script_syntax)
        return _noting_the_counter(text, values)

    def header(self, path: str) -> Text:
        params: Mapping[str, Any] = {}
        if variant := self._search.generated.get(path):
            self._search.read(variant.where.path)  # the header changes with its params
            path, params = variant.template.path, variant.params
        try:
            return self._leniently(
                lambda lax: self._lines(path, self._variables_for(params), lax), bool(params)
            )
        except BuildError as error:
            diagnostic = error.diagnostics[0]
            if diagnostic.code == Code.UNKNOWN_NAME:
                note = "a header sees only global variables; pass a parameter to it by #define"
                diagnostic = diagnostic._replace(notes=(note,))
            raise BuildError(diagnostic) from None

    def _register_for(self, variant: Variant) -> list[tuple[str, list[str]]]:
        expand = partial(self._expand, variant=variant, where=variant.register_where)
        pairs = read_register_for(variant.params.get("REGISTER_FOR"), variant.register_where)
        return [(expand(op), [expand(key) for key in keys]) for op, keys in pairs]

    def _expand(self, text: str, variant: Variant, where: Location | None) -> str:
        """The placeholders of a value in the params."""
        if "$" not in text:
            return text
        values = self._variables_for(variant.params)
        try:  # behind a first character, so that the line is no statement
            line = lines.render(f">{text}", "", values, self._settings.limits, False).text
        except BuildError as error:
            raise BuildError(error.diagnostics[0]._replace(where=where)) from None
        return line.removeprefix(">").removesuffix("\n")

    def advice(self, variant: Variant) -> Iterator[Diagnostic]:
        """About a template, given one of its variants."""
        if self._preset.refuses_near_misses and not variant.template.plain:
            path, known = variant.template.path, {*variant.params, *self.variables}
            yield from advice.mustaches(path, self._search.read(path), known)


def _noting_the_counter(text: Text, values: Mapping[str, Any]) -> Text:
    return text._replace(counts_bindings=BindingCounter.was_called(values.get("next_binding")))


def _subgroup_size(variant: Variant, values: Mapping[str, Any]) -> int:
    text = str(values.get("SUBGROUP_SIZE") or 0)
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise fault(f"SUBGROUP_SIZE must be a whole number, not '{text}'", variant.where)
    return max(int(text), 0)


def _with_default_start(text: Text, path: str, values: Mapping[str, Any]) -> Text:
    if _VERSION.search(text.text):
        return text
    start = (
        f"#version 450 core\n#define PRECISION {values['precision']}\n"
        f"#define FORMAT {values['format']}\n"
    )
    height = start.count("\n")
    return Text(
        start + text.text,
        lambda line: text.locate(line - height) if line > height else Location(path, 1),
    )
