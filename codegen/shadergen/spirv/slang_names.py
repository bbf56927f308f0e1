"""The author's names, in place of those that Slang's compiler makes up."""

from __future__ import annotations

import re

from shadergen.spirv.layout import Json
from shadergen.spirv.module import Module

_GENERATOR = 40
_LARGEST_ID = 65_535  # of an override
_LAYOUT = re.compile(r"_(?:std140|std430|natural|scalar|default|c|d3d|logical)(?:_\d+)?$")
_WRAPPERS = ("_Array_", "_MatrixStorage_")  # structs around an array, to give it a stride


def is_from_slang(module: Module) -> bool:
    return module.generator == _GENERATOR


def restore(interface: Json) -> None:
    for binding in interface["bindings"]:
        binding["name"] = binding["name"].removeprefix("entryPointParams.")
        if "block" in binding:
            binding["block"] = _LAYOUT.sub("", binding["block"])
            binding["members"] = _members(binding["members"], binding["name"])
    interface["push_constants"] = _members(interface["push_constants"], "")
    for variable in (*interface["inputs"], *interface["outputs"]):
        variable["name"] = re.sub(r"^entryPointParam_\w+\.", "", variable["name"])


def _members(members: list[Json], owner: str) -> list[Json]:
    return [_member(each, owner) for each in members]


def _member(member: Json, owner: str) -> Json:
    name = owner if member["name"] == "__member0" else member["name"]
    inner = member.get("members", [])
    if len(inner) == 1 and member["type"].startswith(_WRAPPERS):
        unwrapped = {**_member(inner[0], name), "name": name, "offset": member["offset"]}
        if "array" in member:
            for key in ("array", "array_strides"):
                unwrapped[key] = [*member[key], *unwrapped.get(key, ())]
            unwrapped["size"] = member["size"]
        return unwrapped
    own = {"type": _LAYOUT.sub("", member["type"]), "members": _members(inner, name)}
    return {**member, "name": name, **(own if inner else {})}


def restore_in_wgsl(interface: Json) -> None:
    """There, every name also ends with a number. An override without an id is set by its name."""

    def strip(item: Json) -> None:
        for key in item.keys() & {"name", "block", "type"}:
            item[key] = re.sub(r"_\d+$", "", item[key])
        for member in item.get("members", ()):
            strip(member)

    numbered = (each for each in interface["spec_constants"] if each["id"] <= _LARGEST_ID)
    for each in (*interface["bindings"], *interface["inputs"], *interface["outputs"], *numbered):
        strip(each)
    restore(interface)
