"""One params entry becomes its variants."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from shadergen.diagnostics import BuildError, Location, Report, fault, nearest
from shadergen.inputs.axes import Axis, read_axes, read_features
from shadergen.inputs.controls import CONTROL_KEYS, EntryControls
from shadergen.inputs.derived import Deriver
from shadergen.inputs.names import check_count
from shadergen.inputs.project import Project
from shadergen.inputs.rules import Rules
from shadergen.inputs.yaml_tree import Map, as_map, load_yaml
from shadergen.languages import LANGUAGES, READY_MADE
from shadergen.model.units import Source
from shadergen.model.values import fresh, label
from shadergen.model.variants import BOOKKEEPING, Template, Variant, shader_name, template_at

DEFAULTS = "parameter_names_with_default_values"
FORALL = "generate_variant_forall"
_OWN_KEYS = (DEFAULTS, "parameter_values", "shader_variants", FORALL)  # no other YAML has these
_LISTS = (*_OWN_KEYS, "exclude")  # no parameter can have one of these names
_PLAIN = tuple(name for name, each in LANGUAGES.items() if each.takes_calls)
ENTRY_KEYS = (*_LISTS, "register", "derived", "features", *CONTROL_KEYS, *_PLAIN)
_ALWAYS_ALLOWED = ("NAME", "REGISTER_FOR", "STAGE", "VK_VERSION", "SUBGROUP_SIZE", FORALL)


def documents(path: str, project: Project) -> list[Map]:
    text, limits = project.files.read(path), project.settings.limits
    return load_yaml(text, path, limits, project.preset.python_values)


def outline(path: str, project: Project) -> list[list[Any]]:
    """For each entry of a file: its name, its place, its sources, and whether it has our keys."""
    rows = []
    for document in documents(path, project):
        for name, entry in document.items():
            keys = set(entry) if isinstance(entry, Map) else set()
            language = _language_of(entry) if keys else ""
            # Other YAML may have such a key too.
            known = set(ENTRY_KEYS) - (
                set() if language else {"command", "source", "entry", "features"}
            )
            ours = not keys.isdisjoint(_OWN_KEYS) or (bool(keys) and keys <= known)
            sources = [entry[language]] if language in _PLAIN else []
            if "${" in str(sources):
                sources = Entry(Source(template_at(path), path, name), project, None).sources()
            rows.append([name, document.at(name)[1:], language, sources, ours or name in _OWN_KEYS])
    return rows


def _language_of(entry: Map) -> str:
    """Of the sources that it names; empty if it is for a template."""
    if "spirv" in entry or ("command" in entry and "source" in entry):
        return READY_MADE.name
    return next((key for key in _PLAIN if isinstance(entry.get(key), str) and entry[key]), "")


def may_be_params(path: str, project: Project, template_names: Collection[str]) -> bool:
    """For a file that could not be parsed. One that cannot even be read may be anything."""
    try:
        text = project.files.read(path)
    except BuildError:
        return True
    keys = re.findall(r"""^\W*([\w./-]+)["']?\s*:""", text, re.MULTILINE)
    stem = os.path.basename(path).rpartition(".")[0]
    named = any(name in template_names for name in (*keys, stem))
    return named or any(key in text for key in _OWN_KEYS)


def only_variant(template: Template) -> Variant:
    """Of a template that has no params."""
    name, where = shader_name(template.name), Location(template.path, 1)
    params = {"NAME": name, "VARIANT_NAME": name}
    return Variant(name, template, params, where, where, has_params=False)


class _ListedVariant(NamedTuple):
    """A listed variant, before the axes multiply it."""

    name: str
    item: Map
    axes: list[Axis]


class Entry:
    """Checks on construction; `size` is known before `variants` expands anything."""

    def __init__(
        self, source: Source, project: Project, variables: Mapping[str, Any] | None
    ) -> None:
        """Without `variables` it serves only for `sources`."""
        holders = (each for each in documents(source.params_file, project) if source.entry in each)
        entry = next(holders).mapping(source.entry)
        self._template = source.template
        self._derived = entry.mapping("derived")
        # All that may read a parameter.
        self._source = project.files.read(source.template.path) + str(self._derived)
        self._entry, self._key = entry, _language_of(entry)
        self._settings = project.settings
        self._preset = project.preset
        self._files = project.files
        self._globals, self._is_outline = variables or {}, variables is None
        self._spell = str if project.preset.python_values else label
        self._defaults = entry.mapping(DEFAULTS)
        self._check_keys()
        self._axes = self._read_axes(entry)
        self._features = read_features(entry, self._axes)
        self._rows = [self._row(item) for item in self._items()]
        self.where = entry.where
        self.size = sum(math.prod(axis.size for axis in row.axes) for row in self._rows)
        self._has_many_sources = self._key in _PLAIN and "${" in entry[self._key]
        self._namer = Deriver(self._derived, {}, self._settings.limits)
        if self._has_many_sources:
            check_count([(self.size, self.where)], self._settings.limits.variants)
        if self._has_many_sources and not self._is_outline:  # each source counts its own
            self.size = sum(self._find(each) == self._template.path for each in self._sources())

    def sources(self) -> list[str]:
        """What a `glsl` with placeholders gives, for the variants that are excluded too."""
        return list(dict.fromkeys(self._sources()))

    def _sources(self) -> Iterator[str]:
        return (self._source_of(params) for _, params, _ in self._multiplied())

    def _source_of(self, params: Mapping[str, Any]) -> str:
        """It sees no variable and nothing derived, so that the params file alone decides it."""
        written, where = self._entry[self._key], self._entry.at(self._key)
        return label(self._namer.expand(written, self._namer.scope(params), where))

    def _find(self, source: str) -> str | None:
        return self._files.find(os.path.join(os.path.dirname(self.where.path), source))

    def _check_keys(self) -> None:
        entry = self._entry
        if key := next((key for key in self._defaults if key in _LISTS), None):
            hint = f"indent it as far as {DEFAULTS}, no further"
            raise fault(f"{key} stands among the default values", self._defaults.at(key), hint)
        for key in entry:
            if key not in ENTRY_KEYS and key.isupper():
                raise fault(f"unknown key '{key}'", entry.at(key), f"indent it under {DEFAULTS}")
        entry.allow(ENTRY_KEYS)
        for key in _PLAIN:
            if not isinstance(entry.get(key, ""), str):
                raise fault(f"{key} must be the path of a file", entry.at(key))
        if len(sources := [key for key in entry if key in (*_PLAIN, "spirv", "source")]) > 1:
            raise fault(f"give either {sources[0]} or {sources[1]}", entry.at(sources[1]))
        if "parameter_values" in entry and "shader_variants" in entry:
            where = entry.at("shader_variants")
            raise fault("use either parameter_values or shader_variants, not both", where)
        for key in self._defaults:
            if key != "REGISTER_FOR" and key not in self._source and _nearly_register_for(key):
                raise fault(f"unknown key '{key}'", self._defaults.at(key), "write REGISTER_FOR")

    def _items(self) -> Iterator[Map]:
        form = "shader_variants" if "shader_variants" in self._entry else "parameter_values"
        if form == "parameter_values":
            yield as_map(None, self._entry.at(DEFAULTS), DEFAULTS)
        for item, where in self._entry.items_of(form):
            yield as_map(item, where, f"each item of {form}")

    def _read_axes(self, owner: Map) -> list[Axis]:
        axes = read_axes(owner.mapping(FORALL), self._spell)
        varied = {name for axis in axes for name in axis.names}
        # A macro is read by the headers too, so its absence from the source says nothing.
        if self._preset.refuses_near_misses and not self._entry.get("macros"):
            # An axis may bring in a new parameter; one that nothing reads is a misspelling.
            for name, where in {n: axis.where for axis in axes for n in axis.names}.items():
                unread = name not in self._defaults and name not in self._source
                if unread and (meant := nearest(name, self._defaults.keys() - varied)):
                    raise fault(f"unknown parameter '{name}'", where, f"did you mean '{meant}'?")
        return axes

    def _row(self, item: Map) -> _ListedVariant:
        axes = self._read_axes(item) if FORALL in item else self._axes
        varied = [name for axis in (*axes, *self._axes, *self._features) for name in axis.names]
        variables = [name for name, value in self._globals.items() if not callable(value)]
        for key in item.keys() & self._derived.keys() - {"NAME"}:
            if key not in str(self._derived[key]):
                hint = "make it a case of the derived value"
                raise fault(f"{key} is derived, so this value would be lost", item.at(key), hint)
        if not self._is_outline:
            allowed = dict.fromkeys([*self._defaults, *varied, *_ALWAYS_ALLOWED, *variables])
            item.allow(allowed, "parameter", f"give it a default under {DEFAULTS}")
        axes = [axis for axis in axes if axis.key not in item]
        for feature in read_features(self._entry, axes):  # a variant may hold one on or off
            if not isinstance(held := item.get(feature.key), bool | None):
                raise fault(f"the feature {feature.key} is true or false", item.at(feature.key))
            axes.append(feature if held is None else feature._replace(parts=[feature.parts[held]]))
        values = {**self._defaults, **item}
        if "$" in str(values.get("NAME")):
            hint = "each axis adds its own suffix to the name"
            raise fault("a NAME cannot hold a placeholder", item.at("NAME"), hint)
        if values.get("NAME") is not None:
            return _ListedVariant(self._spell(values["NAME"]), item, axes)
        if "shader_variants" in self._entry:
            raise fault("each of shader_variants needs a NAME", item.where)
        unnamed = {*BOOKKEEPING, FORALL, *(name for axis in axes for name in axis.names)}
        parts = [self._spell(value) for key, value in values.items() if key not in unnamed]
        name = self._template.name
        return _ListedVariant(f"{name}_{'x'.join(parts)}" if parts else name, item, axes)

    def _multiplied(self) -> Iterator[tuple[_ListedVariant, dict[str, Any], list[str]]]:
        """The parameters and tags of each variant, before any is derived or excluded."""
        for row in self._rows:
            base = fresh({**self._defaults, **row.item})
            base.pop(FORALL, None)
            for choices in itertools.product(*(axis.choices() for axis in row.axes)):
                params = dict(base)
                for choice in choices:
                    params.update(choice.values)
                suffixes = [choice.suffix for choice in choices if choice.suffix]
                name = "_".join([row.name, *suffixes])
                params.update(NAME=shader_name(name), VARIANT_NAME=row.name)
                pairs = zip(row.axes, (choice.suffix for choice in choices), strict=True)
                yield row, params, [axis.key + s if s.isdigit() else s for axis, s in pairs if s]

    def _tag_of(self, row: _ListedVariant) -> str:
        """Among several, its name without the template's."""
        if len(self._rows) == 1:
            return ""
        name, template = shader_name(row.name), shader_name(self._template.name)
        return "" if name == template else name.removeprefix(f"{template}_")

    def variants(self, report: Report) -> Iterator[Variant]:
        deriver = Deriver(self._derived, self._globals, self._settings.limits)
        rules = [self._entry.get(key) for key in ("exclude", "register", "macros")]
        # A derived name that only some variants have is null in the others.
        derived = dict.fromkeys(deriver.names_in(str(rules)) if self._derived else ())
        variables = {**derived, **self._globals}
        known = {*self._defaults, *BOOKKEEPING, *variables}
        known.update(key for row in self._rows for key in row.item)
        known.update(name for row in self._rows for axis in row.axes for name in axis.names)
        excluding = Rules(self._entry, "exclude", known, self._settings.limits)
        registering = Rules(self._entry, "register", known, self._settings.limits)
        controls = EntryControls(self._entry, known, deriver)

        if not self._rows:
            message = f"'{self._template.name}' lists no variants, so it gives no shader"
            report.warn(message, self._entry.at("shader_variants"))
        # Where it can, `exclude` goes first: what is derived need not suit such a variant.
        is_late = bool(self._derived and deriver.names_in(str(rules[0])))
        for row, params, own in self._multiplied():
            if not is_late and excluding.match(params, variables):
                continue
            source = self._source_of(params) if self._has_many_sources else ""
            deriver.add_to(params)
            if is_late and excluding.match(params, variables):
                continue
            registers = "register" not in self._entry or registering.match(params, variables)
            if not registers:
                params["REGISTER_FOR"] = None
            if source and (path := self._find(source)) != self._template.path:
                if path is None:
                    message = f"cannot find the source {source} of '{params['NAME']}'"
                    raise fault(message, self._entry.at(self._key))
                continue
            how = controls.of(params, variables, registers, (row.item, self._defaults))
            owner = row.item if "REGISTER_FOR" in row.item else self._defaults
            places = row.item.at("NAME"), owner.at("REGISTER_FOR")
            varied = tuple(name for axis in row.axes for name in axis.names)
            tags = tuple(each.lower() for each in (self._tag_of(row), *own) if each)
            features = {axis.key.lower(): bool(params[axis.key]) for axis in self._features}
            yield Variant(
                params["NAME"], self._template, params, *places, varied, how, True, tags, features
            )
        hint = "check its values; NAME has the suffixes, and VARIANT_NAME does not"
        for where in sorted(excluding.idle):
            report.warn("this rule excludes nothing", where, hint)
        for where in sorted(registering.idle):
            report.warn("this rule registers nothing", where, hint)


def _nearly_register_for(key: str) -> bool:
    return key[:3].upper() == "REG" and bool(nearest(key, ["REGISTER_FOR"], cutoff=0.85))


def no_template(name: str, where: Location, hint: str) -> Exception:
    if name in ENTRY_KEYS:
        hint = "indent it under the name of its template"
    return fault(f"there is no template '{name}' for these params", where, hint)
