"""One variant becomes GLSL, its registrations and a job for the compiler."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import BuildError, Diagnostic, Location, Report, fault, suggest
from shadergen.model.settings import TARGET_ENVS, Settings
from shadergen.model.shaders import Flags, Job, Rendered, Text
from shadergen.model.variants import STAGES, Registration, Variant, read_register_for
from shadergen.render import executorch, lines, presets
from shadergen.render.comment import read_comment
from shadergen.render.helpers import BindingCounter
from shadergen.render.includes import Includes
from shadergen.render.memo import Memo
from shadergen.render.search import Search

if TYPE_CHECKING:
    from shadergen.render.jinja import Dialect

_VERSION = re.compile(r"^(?:[^\n]*\*/)?[ \t]*#[ \t]*version\b", re.MULTILINE)
_MUSTACHE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*(?:\|[^{}\n]*)?\}\}")
_STAGE_NAMES = {**{name: ending for ending, name in STAGES.items()}, **{e: e for e in STAGES}}


class Renderer:
    def __init__(self, settings: Settings, search: Search, memo: Memo, report: Report) -> None:
        self.variables = presets.global_variables(settings)
        self._settings = settings
        self._search = search
        self._memo = memo
        self._report = report
        self._includes = Includes(search, self._header, settings.limits.include_depth)
        self._advised: set[str] = set()

    @cached_property
    def _jinja(self) -> Dialect:
        from shadergen.render.jinja import Dialect

        return Dialect(self._search, self._settings.limits, self.variables)

    def split_edited(self, variants: list[Variant]) -> tuple[list[Variant], list[Variant]]:
        """Those that the last build did not have in this form, and the others."""
        samples = {variant.template: variant for variant in variants}
        known = {t: self._memo.knows(v, self._search.read(t.path)) for t, v in samples.items()}
        edited = [variant for variant in variants if not known[variant.template]]
        return edited, [variant for variant in variants if known[variant.template]]

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        # One op prints as a pair and several as a tuple of pairs, whatever the YAML looked like.
        register_for = None if not pairs else pairs[0] if len(pairs) == 1 else tuple(pairs)

        def variables() -> dict[str, Any]:
            params = {**variant.params, "REGISTER_FOR": register_for}
            return presets.variables_for(self._settings, self.variables, params, variant.where.path)

        def expand() -> Text:
            values = variables()
            if variant.template.jinja:
                text = _with_prelude(self._jinja.render(path, values, variables), path, values)
                return _noting_the_counter(text, values)
            return self._lines(self._source(path), path, values)

        path = variant.template.path
        given = {**self._settings.defines, **variant.params}
        flags, subgroup_size = self._flags(variant, given), _subgroup_size(variant, given)
        self._advise(path, variant.params)
        text = self._memo.get(variant, self._search.read(path), expand)

        own = [Registration(op, key, variant.register_where) for op, keys in pairs for key in keys]
        comment = read_comment(text, strict=not self._settings.imitating)
        source, headers = self._includes.stage(f"{variant.name}.glsl", path, text)
        job = Job(source, headers, flags)
        return Rendered(
            variant, text.text, comment, (*own, *comment.registrations), job, subgroup_size
        )

    def _source(self, path: str) -> str:
        source = self._search.read(path)
        drop_in = self._settings.drop_in
        return executorch.without_u16vec(source) if drop_in and drop_in.replace_u16vecn else source

    def _lines(self, source: str, path: str, values: Mapping[str, Any]) -> Text:
        text = lines.render(source, path, values, self._settings.limits, self._settings.imitating)
        return _noting_the_counter(text, values)

    def _header(self, path: str) -> Text:
        params: Mapping[str, Any] = {}
        if variant := self._search.generated.get(path):
            path, params = variant.template.path, variant.params
        values = presets.variables_for(self._settings, self.variables, params)
        try:
            return self._lines(self._source(path), path, values)
        except BuildError as error:
            diagnostic = error.diagnostics[0]
            if diagnostic.message.startswith("unknown name"):
                note = "a header sees only global variables; pass a parameter to it by #define"
                diagnostic = diagnostic._replace(notes=(note,))
            raise BuildError(diagnostic) from None

    def _register_for(self, variant: Variant) -> list[tuple[str, list[str]]]:
        where = variant.register_where

        def expand(text: str) -> str:
            if "$" not in text:
                return text
            values = presets.variables_for(self._settings, self.variables, variant.params)
            try:
                return lines.render(f">{text}", "", values, self._settings.limits, False).text[1:-1]
            except BuildError as error:
                raise BuildError(error.diagnostics[0]._replace(where=where)) from None

        pairs = read_register_for(variant.params.get("REGISTER_FOR"), where)
        return [(expand(op), [expand(key) for key in keys]) for op, keys in pairs]

    def _flags(self, variant: Variant, values: Mapping[str, Any]) -> Flags:
        stage, target = variant.template.stage, self._settings.target_env
        # To the other generators STAGE is a parameter like any other.
        if values.get("STAGE") is not None and not self._settings.imitating:
            stage = _STAGE_NAMES.get(str(values["STAGE"]).lower(), "")
            if not stage:
                hint = suggest(values["STAGE"], _STAGE_NAMES) or f"known: {', '.join(STAGES)}"
                raise fault(f"unknown STAGE '{values['STAGE']}'", variant.where, hint)
        if values.get("VK_VERSION") is not None:
            target = "vulkan" + str(values["VK_VERSION"]).removeprefix("vulkan")
            if target not in TARGET_ENVS:
                message = f"unknown VK_VERSION '{values['VK_VERSION']}'"
                raise fault(message, variant.where, "give one from 1.0 to 1.4")
        return Flags(stage, target, self._settings.optimize, self._settings.debug)

    def _advise(self, path: str, params: Mapping[str, Any]) -> None:
        """`{{ NAME }}` is valid GLSL, but rarely what the author of a parameter meant."""
        if path in self._advised or self._settings.imitating:
            return
        self._advised.add(path)
        source = self._search.read(path)
        for match in _MUSTACHE.finditer(source):
            if match[1] in params or match[1] in self.variables:
                where = Location(path, source.count("\n", 0, match.start()) + 1)
                message = f"{match[0]} is not a placeholder, and stays as it is"
                self._report.add(
                    Diagnostic(message, where, f"write ${{{match[1]}}}", severity="warning")
                )


def _noting_the_counter(text: Text, values: Mapping[str, Any]) -> Text:
    return text._replace(counts_bindings=BindingCounter.was_called(values.get("next_binding")))


def _subgroup_size(variant: Variant, values: Mapping[str, Any]) -> int:
    text = str(values.get("SUBGROUP_SIZE") or 0)
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise fault(f"SUBGROUP_SIZE must be a whole number, not '{text}'", variant.where)
    return max(int(text), 0)


def _with_prelude(text: Text, path: str, values: Mapping[str, Any]) -> Text:
    if _VERSION.search(text.text):
        return text
    prelude = (
        f"#version 450 core\n#define PRECISION {values['precision']}\n"
        f"#define FORMAT {values['format']}\n"
    )
    height = prelude.count("\n")
    return Text(
        prelude + text.text,
        lambda line: text.locate(line - height) if line > height else Location(path, 1),
    )
