"""One variant becomes its source, its registrations and a job. Each language has a subclass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from shadergen.diagnostics import BuildError, Code, Diagnostic, Location
from shadergen.inputs.placeholders import escape_stray_dollars
from shadergen.inputs.project import Project
from shadergen.languages import LANGUAGES
from shadergen.model.jobs import Job, Text
from shadergen.model.values import fresh
from shadergen.model.variants import Registration, Variant, read_register_for
from shadergen.presets.default import BindingCounter
from shadergen.render import advice, lines
from shadergen.render.comment import Comment, read_comment

if TYPE_CHECKING:
    from shadergen.render.jinja import JinjaDialect

Variables = Callable[[], dict[str, Any]]  # gives those of one rendering, anew each time
Pairs = list[tuple[str, list[str]]]  # each op of REGISTER_FOR, and its keys


class Rendered(NamedTuple):
    variant: Variant
    source: str
    comment: Comment
    registrations: tuple[Registration, ...]
    job: Job
    subgroup_size: int
    warnings: list[Diagnostic]


class Renderer:
    language: str

    def __init__(self, project: Project, own_variables: Mapping[str, Any] = {}) -> None:
        self._settings, self._language = project.settings, LANGUAGES[self.language]
        self._preset, self._search = project.preset, project.search
        self.variables = {
            **own_variables,
            **self._preset.variables,
            **self._language.helpers(),
            **self._settings.defines,
        }
        self._dialects: dict[bool, JinjaDialect] = {}

    def render(self, variant: Variant) -> Rendered:
        raise NotImplementedError

    def split(self, variant: Variant) -> list[Variant]:
        """One for each shader that it gives."""
        return [variant]

    def _variables_of(self, variant: Variant, pairs: Pairs) -> Variables:
        # One op prints as a pair and several as a tuple of pairs, whatever the YAML looked like.
        register_for = None if not pairs else pairs[0] if len(pairs) == 1 else tuple(pairs)
        params = {**variant.params, "REGISTER_FOR": register_for}
        return partial(self._variables_for, params, variant.where.path)

    def _declared(
        self, variant: Variant, pairs: Pairs, text: Text
    ) -> tuple[Comment, tuple[Registration, ...]]:
        """What the shader's comment says, and all of its registrations."""
        comment = Comment()
        if not variant.template.plain:
            comment = read_comment(text, self._language, self._preset.refuses_near_misses)
        own = [Registration(op, key, variant.register_where) for op, keys in pairs for key in keys]
        every = [*own, *comment.registrations] if variant.controls.registers else []
        tags = "".join(f"+{tag}" for tag, is_on in variant.features.items() if is_on)
        return comment, tuple(each._replace(key=each.key + tags) for each in every)

    def _of_variant(self, variant: Variant, path: str, jinja: bool, variables: Variables) -> Text:
        if variant.template.plain:
            return self._as_it_is(path)
        return self._template(path, jinja, variables, variant.has_params)

    def _as_it_is(self, path: str) -> Text:
        return Text(self._search.read(path), partial(Location, path))

    def _template(self, path: str, jinja: bool, variables: Variables, has_params: bool) -> Text:
        """A source without params gets a second try, with the stray `$` of its comments as text."""
        try:
            return self._attempt(path, jinja, variables, lenient=False)
        except BuildError as error:
            if has_params or self._preset.script_syntax or error.diagnostics[0].code == Code.LIMIT:
                raise
        return self._attempt(path, jinja, variables, lenient=True)

    def _attempt(self, path: str, jinja: bool, variables: Variables, lenient: bool) -> Text:
        values, preset, limits = variables(), self._preset, self._settings.limits
        if jinja:
            if lenient not in self._dialects:
                from shadergen.render.jinja import JinjaDialect

                read = partial(self._read, lenient=lenient)
                self._dialects[lenient] = JinjaDialect(self._search, read, limits, self.variables)
            text = self._dialects[lenient].render(path, values, variables)
        else:
            source = preset.source(self._read(path, lenient))
            text = lines.render(source, path, values, limits, preset.script_syntax)
        return text._replace(counts_bindings=BindingCounter.was_called(values.get("next_binding")))

    def _read(self, path: str, lenient: bool) -> str:
        source = self._search.read(path)
        if lenient:
            known = self._variables_for({"NAME": "", "VARIANT_NAME": ""})
            source = escape_stray_dollars(source, known)
        return source

    def _variables_for(self, params: Mapping[str, Any], params_file: str = "") -> dict[str, Any]:
        """The variables of one rendering. Counters start anew, and nothing in them is shared."""
        values = {"REGISTER_FOR": None, **self.variables, **params}
        for name, value in values.items():
            if isinstance(value, (list, dict, tuple)):
                values[name] = fresh(value)
        self._preset.complete(values, self.variables, params_file)
        return values

    def ops_in_params(self, variant: Variant) -> list[str]:
        return [op for op, _ in self._register_for(variant)]

    def _register_for(self, variant: Variant) -> Pairs:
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


class Renderers:
    """Those of a project's languages."""

    def __init__(self, renderers: Iterable[Renderer]) -> None:
        self._by_language = {each.language: each for each in renderers}
        self.variables = {n: v for e in self._by_language.values() for n, v in e.variables.items()}

    def of(self, variant: Variant) -> Renderer:
        return self._by_language[variant.template.language]

    def render(self, variant: Variant) -> Rendered:
        return self.of(variant).render(variant)

    def split(self, variants: Iterable[Variant]) -> list[Variant]:
        return [each for variant in variants for each in self.of(variant).split(variant)]
