"""YAML with locations and bounds, built from the parser's events.

PyYAML's own constructors recurse without a bound, keep the last of duplicate keys and guess
types from text, so only its parser is used.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from shadergen.diagnostics import BuildError, Location, Report, fault, limit_hint
from shadergen.model.settings import Limits
from shadergen.model.values import read_scalar

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS = {f"{_TAG}{name}" for name in ("int", "float", "bool", "null")}
_PYYAML: Any = yaml.SafeLoader("")
_DIRECTIVE = re.compile(r"[ \t]+#(?:define|extension|include|pragma|version|if|ifn?def)\b")
_NO_BREAK_SPACE = re.compile(r"^[ -]*(?:\w+:)?\xa0", re.MULTILINE)
_MERGE = object()
_NO_KEY = object()


class Map(dict[Any, Any]):
    where: Location
    places: dict[Any, Location]

    def at(self, key: Any) -> Location:
        return self.places.get(key, self.where)

    def allow(self, known: Collection[Any], what: str = "key", advice: str = "") -> None:
        """Refuse every key but the known ones. `advice` is for one that is near none of them."""
        if unknown := [key for key in self if key not in known]:
            report = Report()
            for key in unknown:
                hint = "YAML needs a space after the colon" if ":" in str(key) else ""
                hint = hint or report.suggest(key, known)
                hint = advice if advice and not hint.startswith(("did", "YAML")) else hint
                report.error(f"unknown {what} '{key}'", self.at(key), hint)
            raise BuildError(*report)

    def mapping(self, key: str) -> Map:
        """The mapping under a key; an empty one if there is none."""
        return as_map(self.get(key), self.at(key), key)

    def items_of(self, key: str) -> Iterator[tuple[Any, Location]]:
        """The items of the list under a key, each with its place."""
        value = self.get(key)
        if isinstance(value, Seq):
            return zip(value, value.places, strict=True)
        if value is None or isinstance(value, tuple):
            return ((item, self.at(key)) for item in value or ())
        raise fault(f"{key} must be a list", self.at(key), "start each item with '- '")


class Seq(list[Any]):
    places: list[Location]


def as_map(value: Any, where: Location, what: str) -> Map:
    if value is None:
        value = Map()
        value.where, value.places = where, {}
    if not isinstance(value, Map):
        hint = "check the indentation, and the space after each colon"
        raise fault(f"{what} must be a mapping of `key: value`, not {value!r:.80}", where, hint)
    return value


@lru_cache(maxsize=4096)
def load_yaml(text: str, path: str, limits: Limits, pyyaml_scalars: bool = False) -> list[Map]:
    """The documents of a file, each a mapping. Callers must not change them."""
    stray = _NO_BREAK_SPACE.search(text) if "\xa0" in text else None  # `in` is far cheaper
    if stray:
        where = Location(path, text.count("\n", 0, stray.end()) + 1, len(stray[0]))
        hint = "it comes from pasted text: type a plain space"
        raise fault("YAML does not take this no-break space (U+00A0) for a space", where, hint)
    builder = _TreeBuilder(text, path, limits, pyyaml_scalars)
    try:
        for event in yaml.parse(text, _Loader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, text, path) from None
    except (yaml.YAMLError, UnicodeError) as error:
        bad = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        where = Location(path, text.count("\n", 0, bad.start()) + 1 if bad else 0)
        raise fault(f"invalid YAML: {str(error).splitlines()[0]}", where) from None
    return [as_map(value, where, "the file") for value, where in builder.documents]


def _syntax_fault(error: yaml.MarkedYAMLError, text: str, path: str) -> BuildError:
    mark, context = error.problem_mark, error.context or ""
    lines = text.split("\n")
    line = lines[mark.line] if mark and mark.line < len(lines) else ""
    hint = "check the indentation of this line against the ones above"
    if "nesting depth" in (error.problem or ""):
        hint = "this is far beyond the limit `yaml_depth`"
    elif "\t" in line[: len(line) - len(line.lstrip()) + 2]:
        hint = "this line is indented with a tab; YAML needs spaces"
    elif line.startswith("```"):
        hint = "this is Markdown's fence around the YAML: delete it"
    elif "flow" in context and "${" in line:
        hint = 'inside [...] or {...}, put a value with a placeholder in quotes: "${NAME}"'
    elif "flow" in context and re.search(r"\w\[", line):
        hint = "inside [...] or {...}, put a value that has brackets in quotes"
    elif any(word in context for word in ("flow", "quoted", "simple key")):
        mark = error.context_mark or mark
        hint = "a colon is missing" if "simple key" in context else "what opens here is not closed"
    elif "mapping values" in (error.problem or ""):
        hint = "check the indentation, and put a value that holds ': ' in quotes"
    elif re.search(r":\s+[%@`&*!|>]", line):
        hint = "put a value that starts with a symbol in quotes"
    where = Location(path, mark.line + 1, mark.column + 1) if mark else Location(path)
    return fault(f"invalid YAML: {error.problem}", where, hint)


@dataclass
class _OpenCollection:
    """A collection whose end has not come yet."""

    value: Any
    event: Any
    where: Location
    size: int = 1  # the values in it so far, with aliases expanded
    height: int = 0  # the levels of collections below it
    key: Any = _NO_KEY  # in a mapping, the key that waits for its value
    merged: list[Map] | None = None


class _TreeBuilder:
    def __init__(self, text: str, path: str, limits: Limits, pyyaml_scalars: bool) -> None:
        self.documents: list[tuple[Any, Location]] = []
        self._text = "" if pyyaml_scalars else text
        self._path = path
        self._limits = limits
        self._scalar = _pyyaml_scalar if pyyaml_scalars else read_scalar
        self._stack: list[_OpenCollection] = []
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0

    def take(self, event: Any) -> None:
        kind = type(event)
        where = Location(self._path, event.start_mark.line + 1, event.start_mark.column + 1)
        if kind is yaml.ScalarEvent:
            size = 1 + len(event.value) // 32  # a long text counts as several values
            self._grow(size, 0, where)
            self._finish(self._read_scalar(event, where), where, size, 0, event.anchor)
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            self._open(event, where)
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            self._close(self._stack.pop())
        elif kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                hint = "an anchor must be complete before its use; quote text that starts with *"
                raise fault(f"unknown anchor '{event.anchor}'", where, hint)
            value, size, height = self._anchors[event.anchor]
            self._grow(size, height, where)
            self._finish(value, where, size, height, None)

    def _grow(self, size: int, height: int, where: Location) -> None:
        self._size += size
        if self._size <= self._limits.yaml_nodes and not height:
            return
        for name, used, what in (
            ("yaml_nodes", self._size, "the YAML, with its aliases expanded, has more values than"),
            ("yaml_depth", len(self._stack) + height, "the YAML is nested deeper than"),
        ):
            if used > (limit := getattr(self._limits, name)):
                raise fault(f"{what} the limit of {limit:,}", where, limit_hint(name))

    def _read_scalar(self, event: Any, where: Location) -> Any:
        text = event.value
        if event.tag not in (None, f"{_TAG}str", *_SCALAR_TAGS):
            raise _unknown_tag(event.tag, where)
        if event.tag == f"{_TAG}str" or (event.style and event.tag is None):
            return text
        if not text and _DIRECTIVE.match(self._text, event.end_mark.index):
            hint = "put the value in quotes; for a comment, add a space after the #"
            raise fault("YAML reads this value as a comment", where, hint)
        parent = self._stack[-1] if self._stack else None
        if parent and parent.event.flow_style and text.count("(") > text.count(")"):
            hint = "inside [...] or {...} a comma ends a value: put the whole value in quotes"
            raise fault(f"the value '{text}' ends in the middle of its parentheses", where, hint)
        if parent and isinstance(parent.value, Map) and parent.key is _NO_KEY:
            return _MERGE if text == "<<" else text
        return self._scalar(text)

    def _open(self, event: Any, where: Location) -> None:
        mapping = isinstance(event, yaml.MappingStartEvent)
        allowed = ["map"] if mapping else ["seq", "python/tuple"]
        if event.tag is not None and event.tag.removeprefix(_TAG) not in allowed:
            raise _unknown_tag(event.tag, where)
        self._grow(1, 1, where)
        value: Any = Map() if mapping else Seq()
        value.where = where
        value.places = {} if mapping else []
        self._stack.append(_OpenCollection(value, event, where))

    def _close(self, done: _OpenCollection) -> None:
        value = done.value
        if done.event.tag == f"{_TAG}python/tuple":
            value = tuple(value)
        if done.merged:  # merged keys come first in order, and last in precedence
            own = dict(value)
            value.clear()
            for source in reversed(done.merged):
                value.update(source)
                value.places = {**value.places, **{k: source.at(k) for k in source if k not in own}}
            value.update(own)
        self._finish(value, done.where, done.size, done.height + 1, done.event.anchor)

    def _finish(self, value: Any, where: Location, size: int, height: int, anchor: Any) -> None:
        if anchor:
            self._anchors[anchor] = ("<<" if value is _MERGE else value, size, height)
        if not self._stack:
            self.documents.append((value, where))
            return
        parent = self._stack[-1]
        parent.size += size
        parent.height = max(parent.height, height)
        if isinstance(parent.value, Seq):
            parent.value.append(value)
            parent.value.places.append(where)
        elif parent.key is _NO_KEY:
            self._take_key(parent, value, where)
        else:
            key, parent.key = parent.key, _NO_KEY
            if key is _MERGE:
                sources = value if isinstance(value, list) else [value]
                parent.merged = (parent.merged or []) + [as_map(s, where, "<<") for s in sources]
            else:
                parent.value[key] = value

    def _take_key(self, parent: _OpenCollection, key: Any, where: Location) -> None:
        if key is not _MERGE:
            if not isinstance(key, str):
                hint = "quote a value that starts with { or ["
                raise fault("a key must be plain text", where, hint)
            if key in parent.value:
                first = parent.value.at(key)
                raise fault(f"duplicate key '{key}'", where, f"it is also set at {first}")
            parent.value.places[key] = where
        parent.key = key


def _unknown_tag(tag: str, where: Location) -> BuildError:
    hint = "!!python/tuple is the only extra tag; quote a value that starts with !"
    return fault(f"unknown YAML tag '{tag.replace(_TAG, '!!')}'", where, hint)


@lru_cache(maxsize=4096)
def _pyyaml_scalar(text: str) -> Any:
    """What PyYAML makes of unquoted text, except that a date stays text."""
    tag = _PYYAML.resolve(yaml.ScalarNode, text, (True, False))
    if tag not in _SCALAR_TAGS or len(text) >= 100:
        return text
    try:
        return _PYYAML.yaml_constructors[tag](_PYYAML, yaml.ScalarNode(tag, text))
    except ValueError:
        return text
