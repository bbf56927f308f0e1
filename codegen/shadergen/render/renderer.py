"""One variant becomes GLSL, its registrations and a job for the compiler."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location, fault, suggest
from shadergen.inputs.search import Search
from shadergen.model.jobs import Flags, Job, Text
from shadergen.model.settings import TARGET_ENVS, Settings
from shadergen.model.values import fresh
from shadergen.model.variants import STAGES, Registration, Variant, read_register_for
from shadergen.presets.default import BindingCounter
from shadergen.presets.preset import Preset
from shadergen.render import lines
from shadergen.render.comment import Comment, read_comment
from shadergen.render.includes import Includes

if TYPE_CHECKING:
    from shadergen.render.jinja import Dialect

_VERSION = re.compile(r"^(?:[^\n]*\*/)?[ \t]*#[ \t]*version\b", re.MULTILINE)
_MUSTACHE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*(?:\|[^{}\n]*)?\}\}")
_STAGE_NAMES = {**{name: ending for ending, name in STAGES.items()}, **{e: e for e in STAGES}}


class Rendered(NamedTuple):
    variant: Variant
    glsl: str
    comment: Comment
    registrations: tuple[Registration, ...]
    job: Job
    subgroup_size: int


class Renderer:
    def __init__(self, settings: Settings, preset: Preset, search: Search) -> None:
        always = {"precision": "highp", "format": "rgba32f"}
        self.variables = {**always, **preset.variables, **settings.defines}
        self._settings = settings
        self._preset = preset
        self._search = search
        self._includes = Includes(search, self.header, settings.limits.include_depth)

    @cached_property
    def _jinja(self) -> Dialect:
        from shadergen.render.jinja import Dialect

        return Dialect(self._search, self._settings.limits, self.variables)

    def render(self, variant: Variant) -> Rendered:
        pairs = self._register_for(variant)
        # One op prints as a pair and several as a tuple of pairs, whatever the YAML looked like.
        register_for = None if not pairs else pairs[0] if len(pairs) == 1 else tuple(pairs)

        def variables() -> dict[str, Any]:
            params = {**variant.params, "REGISTER_FOR": register_for}
            return self._variables_for(params, variant.where.path)

        path, values = variant.template.path, variables()
        given = {**self._settings.defines, **variant.params}
        flags, subgroup_size = self._flags(variant, given), _subgroup_size(variant, given)
        if variant.template.jinja:
            text = _with_prelude(self._jinja.render(path, values, variables), path, values)
            text = _noting_the_counter(text, values)
        else:
            text = self._lines(path, values)

        own = [Registration(op, key, variant.register_where) for op, keys in pairs for key in keys]
        comment = read_comment(text, strict=self._preset.refuses_near_misses)
        source, headers = self._includes.stage(f"{variant.name}.glsl", path, text)
        job = Job(source, headers, flags)
        return Rendered(
            variant, text.text, comment, (*own, *comment.registrations), job, subgroup_size
        )

    def _variables_for(self, params: Mapping[str, Any], params_file: str = "") -> dict[str, Any]:
        """The variables of one rendering. Counters start anew, and nothing in them is shared."""
        values = {"REGISTER_FOR": None, **self.variables, **params}
        for name, value in values.items():
            if isinstance(value, (list, dict, tuple)):
                values[name] = fresh(value)
        self._preset.complete(values, self.variables, params_file)
        return values

    def _lines(self, path: str, values: Mapping[str, Any]) -> Text:
        source, limits = self._preset.source(self._search.read(path)), self._settings.limits
        text = lines.render(source, path, values, limits, self._preset.script_syntax)
        return _noting_the_counter(text, values)

    def header(self, path: str) -> Text:
        params: Mapping[str, Any] = {}
        if variant := self._search.generated.get(path):
            self._search.read(variant.where.path)  # the header changes with its params
            path, params = variant.template.path, variant.params
        try:
            return self._lines(path, self._variables_for(params))
        except BuildError as error:
            diagnostic = error.diagnostics[0]
            if diagnostic.code == Code.UNKNOWN_NAME:
                note = "a header sees only global variables; pass a parameter to it by #define"
                diagnostic = diagnostic._replace(notes=(note,))
            raise BuildError(diagnostic) from None

    def _register_for(self, variant: Variant) -> list[tuple[str, list[str]]]:
        where = variant.register_where

        def expand(text: str) -> str:
            if "$" not in text:
                return text
            values = self._variables_for(variant.params)
            try:
                return lines.render(f">{text}", "", values, self._settings.limits, False).text[1:-1]
            except BuildError as error:
                raise BuildError(error.diagnostics[0]._replace(where=where)) from None

        pairs = read_register_for(variant.params.get("REGISTER_FOR"), where)
        return [(expand(op), [expand(key) for key in keys]) for op, keys in pairs]

    def _flags(self, variant: Variant, values: Mapping[str, Any]) -> Flags:
        stage, target = variant.template.stage, self._settings.target_env
        if values.get("STAGE") is not None and self._preset.reads_stage:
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

    def advice(self, variant: Variant) -> Iterator[Diagnostic]:
        """`{{ NAME }}` is valid GLSL, but rarely what the author of a parameter meant."""
        path = variant.template.path
        source = self._search.read(path) if self._preset.refuses_near_misses else ""
        for match in _MUSTACHE.finditer(source):
            if match[1] in variant.params or match[1] in self.variables:
                where = Location(path, source.count("\n", 0, match.start()) + 1)
                message = f"{match[0]} is not a placeholder, and stays as it is"
                yield Diagnostic(message, where, f"write ${{{match[1]}}}", severity="warning")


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
