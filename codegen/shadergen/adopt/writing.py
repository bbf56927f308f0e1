"""The text of the settings and the params that `adopt` leaves."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import yaml

from shadergen.adopt.entries import FlowMapping
from shadergen.model.values import read_scalar

_TAG = "tag:yaml.org,2002:"
_HEADING = """\
# Each entry compiles the file under `glsl`, with parameters as macros: null leaves one undefined.
# A variant is multiplied by the axes of its generate_variant_forall, which add to its name.
"""


class _Dumper(yaml.SafeDumper):
    anchors_so_far = 0

    def generate_anchor(self, node: yaml.Node) -> str:
        self.anchors_so_far += 1
        return f"axis{self.anchors_so_far}"

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # so a list is indented below its key


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    """In quotes wherever shadergen would read something other than this text."""
    plain = isinstance(read_scalar(text), str) and text.count("(") == text.count(")")
    return dumper.represent_scalar(f"{_TAG}str", text, style=None if plain else '"')


def _inline(dumper: _Dumper, mapping: FlowMapping) -> yaml.Node:
    return dumper.represent_mapping(f"{_TAG}map", mapping.items(), flow_style=True)


def _list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    simple = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence(f"{_TAG}seq", items, flow_style=simple)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(FlowMapping, _inline)
_Dumper.add_representer(list, _list)


def params_text(entries: Mapping[str, Any]) -> str:
    """Each entry has a YAML document of its own, and so anchors of its own."""
    options: dict[str, Any] = {"Dumper": _Dumper, "sort_keys": False, "width": 140}
    return _HEADING + "---\n".join(
        yaml.dump({key: entry}, **options) for key, entry in entries.items()
    )


def settings_text(settings: Mapping[str, Any], remarks: Mapping[str, str]) -> str:
    lines = []
    for key, value in settings.items():
        lines += [f"# {remarks[key]}"] if key in remarks else []
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")  # TOML has JSON's values
    return "\n".join([*lines, ""])
