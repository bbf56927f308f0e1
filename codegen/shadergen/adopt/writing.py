"""The text of the settings and the params that `adopt` leaves."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping
from typing import Any

import yaml

from shadergen.adopt.folding import Values
from shadergen.model.values import read_scalar

_TAG = "tag:yaml.org,2002:"
_WIDTH = 140
_HEADING = """\
# Each entry compiles the file that it names, with parameters as macros: null leaves one undefined.
# A variant is multiplied by the axes of its generate_variant_forall, which add to its name.
"""


class FlowMapping(dict[str, Any]):
    """A mapping to write on one line."""


def unused(name: str, taken: Container[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in range(1, 1 << 30))
    return next(each for each in candidates if each not in taken)


def typed(values: Values) -> FlowMapping:
    """Whole numbers are written without quotes."""
    return FlowMapping(
        (name, int(text) if text and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text)
        for name, text in values.items()
    )


class _Dumper(yaml.SafeDumper):
    def serialize(self, node: yaml.Node) -> None:
        """A list that several axes have is named after the first."""
        self._names: dict[yaml.Node, str] = {}
        pending = [node]
        for each in pending:
            if isinstance(each, yaml.MappingNode):
                pending += [value for _, value in each.value]
                self._names = {value: key.value for key, value in each.value} | self._names
            elif isinstance(each, yaml.SequenceNode):
                pending += each.value
        super().serialize(node)

    def generate_anchor(self, node: yaml.Node) -> str:
        name = re.sub(r"\W", "", self._names[node].lower()) + "_values"
        return unused(name, set(filter(None, self.anchors.values())))

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # so a list is indented below its key


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    """In quotes wherever shadergen would read something other than this text."""
    plain = isinstance(read_scalar(text), str) and text.count("(") == text.count(")")
    return dumper.represent_scalar(f"{_TAG}str", text, style=None if plain else '"')


def _inline(dumper: _Dumper, mapping: FlowMapping) -> yaml.Node:
    return dumper.represent_mapping(f"{_TAG}map", mapping.items(), flow_style=True)


def _list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    are_small = all(isinstance(each, FlowMapping) and len(each) == 1 for each in items)
    is_short = are_small and len(str(items)) < _WIDTH - 20
    simple = is_short or not any(isinstance(item, dict) or " " in str(item) for item in items)
    return dumper.represent_sequence(f"{_TAG}seq", items, flow_style=simple)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(FlowMapping, _inline)
_Dumper.add_representer(list, _list)


def as_yaml(entries: Mapping[str, Any]) -> str:
    return yaml.dump(entries, Dumper=_Dumper, sort_keys=False, width=_WIDTH)


def params_text(entries: Mapping[str, Any]) -> str:
    return _HEADING + re.sub(r"(?m)^(?=\S)", "\n", as_yaml(entries))


def settings_text(settings: Mapping[str, Any], remarks: Mapping[str, str]) -> str:
    lines = []
    for key, value in settings.items():
        lines += [f"# {remarks[key]}"] if key in remarks else []
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")  # TOML has JSON's values
    return "\n".join([*lines, ""])
