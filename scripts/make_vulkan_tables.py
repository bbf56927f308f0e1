"""Writes shadergen's tables of Vulkan and SPIR-V facts from Khronos's own files.

Usage: python scripts/make_vulkan_tables.py vk.xml spirv.core.grammar.json
The grammar of GLSL.std.450 must lie beside the core grammar.
"""

from __future__ import annotations

import argparse
import json
import re
import textwrap
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

PACKAGE = Path(__file__).resolve().parent.parent / "codegen" / "shadergen"
Table = dict[Any, Any]

NEVER = 99  # as a minor version
FEATURES_2 = 1000059000  # the sType of the structure that holds VkPhysicalDeviceFeatures

# Those that hold limits which a shader can exceed, or properties which it can need.
PROPERTY_STRUCTS = (
    "VkPhysicalDeviceMeshShaderPropertiesEXT",
    "VkPhysicalDeviceSubgroupSizeControlProperties",
    "VkPhysicalDeviceSubgroupProperties",
    "VkPhysicalDeviceFloatControlsProperties",
)
# The members of these are also in structures of their own, or need none.
SUMMARY_STRUCT = re.compile(r"VkPhysicalDeviceVulkan1\d")


def for_vulkan(element: Element, attribute: str = "api") -> bool:
    """vk.xml also describes Vulkan SC, and extensions that were withdrawn."""
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def minor_of(name: str) -> int | None:
    match = re.fullmatch(r"VK_(?:\w+_)?VERSION_1_(\d+)", name)
    return int(match[1]) if match else None


def read_depends(text: str) -> tuple[tuple[str, ...], ...]:
    """An expression with + (and) and , (or), as choices that each list all they need."""
    tokens = iter(re.findall(r"[\w:]+|[(),+]", text))

    def group() -> list[tuple[str, ...]]:
        choices: list[tuple[str, ...]] = [()]
        operator = "+"
        for token in tokens:
            if token == ")":
                break
            if token in ("+", ","):
                operator = token
                continue
            operand = group() if token == "(" else [(token,)]
            if operator == ",":
                choices += operand
            else:
                choices = [left + right for left in choices for right in operand]
        return choices

    return tuple(group())


class VulkanXml:
    def __init__(self, path: Path) -> None:
        self.root = ElementTree.parse(path).getroot()
        self.versions = [item for item in self.root.findall("feature") if for_vulkan(item)]
        self.extensions = [
            item
            for item in self.root.findall("extensions/extension")
            if for_vulkan(item, "supported")
        ]
        structs = self.root.findall("types/type[@category='struct']")
        self.aliases = {s.attrib["name"]: s.attrib["alias"] for s in structs if s.get("alias")}
        self.structs = {s.attrib["name"]: s for s in structs if not s.get("alias")}
        self.providers: dict[str, list[Element]] = {}
        for provider in (*self.versions, *self.extensions):
            for item in provider.findall("require/type"):
                self.providers.setdefault(self.struct_name(item.attrib["name"]), []).append(
                    provider
                )
        self.structure_types = self._structure_types()

    def version(self) -> str:
        defines = self.root.findall("types/type[name='VK_HEADER_VERSION']")
        patch = "".join(next(filter(for_vulkan, defines)).itertext()).split()[-1]
        return f"{self.versions[-1].attrib['number']}.{patch}"

    def struct_name(self, name: str) -> str:
        return self.aliases.get(name, name)

    def _structure_types(self) -> dict[str, int]:
        values = {}
        for provider in (*self.versions, *self.extensions):
            for item in provider.findall("require/enum[@extends='VkStructureType'][@offset]"):
                extension = int(item.get("extnumber", provider.attrib["number"]))
                offset = int(item.attrib["offset"])
                values[item.attrib["name"]] = 1_000_000_000 + (extension - 1) * 1000 + offset
        direct = self.root.findall("enums[@name='VkStructureType']/enum[@value]")
        direct += self.root.findall("feature/require/enum[@extends='VkStructureType'][@value]")
        return values | {item.attrib["name"]: int(item.attrib["value"]) for item in direct}

    def members(self, struct: str) -> dict[str, Element]:
        members = self.structs[self.struct_name(struct)].findall("member")
        named = {member.findtext("name", ""): member for member in members if for_vulkan(member)}
        return {name: member for name, member in named.items() if name not in ("sType", "pNext")}

    def feature_name(self, struct: str, member: str) -> str:
        """Unique, even where a vendor's structure has a member of the same name as another."""
        return self.members(struct)[member].get("featurelink", member)

    def struct_row(self, name: str, words: list[str]) -> tuple[Any, ...]:
        """The fields of `khronos.vulkan.ChainedStruct`."""
        type_name = self.structs[name].findall("member")[0].get("values", "")
        providers = self.providers[name]
        minors = [minor_of(provider.attrib["name"]) for provider in providers]
        extensions = [provider for provider in providers if provider.tag == "extension"]
        # First comes the extension that has the structure under its present name.
        extensions.sort(key=lambda item: item.find(f"require/type[@name='{name}']") is None)
        return (
            self.structure_types.get(type_name, FEATURES_2),
            min((minor for minor in minors if minor is not None), default=NEVER),
            NEVER,
            tuple(dict.fromkeys(extension.attrib["name"] for extension in extensions)),
            tuple(words),
        )


def feature_structs(xml: VulkanXml) -> Table:
    table = {}
    for name, struct in xml.structs.items():
        chained = "VkPhysicalDeviceFeatures2" in struct.get("structextends", "")
        if (chained or name == "VkPhysicalDeviceFeatures") and name in xml.providers:
            features = [xml.feature_name(name, member) for member in xml.members(name)]
            table[name] = xml.struct_row(name, features)
    # A chain must not hold both a summary and one of the structures that it sums up.
    summaries = [row for name, row in table.items() if SUMMARY_STRUCT.match(name)]
    summed_up = {feature: since for _, since, _, _, features in summaries for feature in features}
    for name, (kind, since, _, owners, features) in table.items():
        if not SUMMARY_STRUCT.match(name):
            table[name] = (kind, since, summed_up.get(features[0], NEVER), owners, features)
    return table


def property_struct(xml: VulkanXml, struct: str) -> tuple[Any, ...]:
    words = []
    for name, member in xml.members(struct).items():
        length = re.search(r"\[(\d+)\]", member.findall("name")[0].tail or "")
        words += [f"{name}[{index}]" for index in range(int(length[1]))] if length else [name]
    return xml.struct_row(struct, words)


def extensions(xml: VulkanXml) -> Table:
    return {
        item.attrib["name"]: (
            item.attrib["type"] == "device",
            minor_of(item.get("promotedto", "")),
            read_depends(item.get("depends", "")),
        )
        for item in xml.extensions
    }


def subgroup_operations(xml: VulkanXml) -> dict[str, int]:
    """Each name of a bit, aliases included, and the bit's position."""
    items = [e for e in xml.root.iter("enum") if e.get("name", "").startswith("VK_SUBGROUP_FEAT")]
    bits = {e.attrib["name"]: int(e.attrib["bitpos"]) for e in items if e.get("bitpos")}
    return bits | {e.attrib["name"]: bits[e.attrib["alias"]] for e in items if e.get("alias")}


def enables(xml: VulkanXml, entry: Element) -> list[tuple[str, str, tuple[str, ...]]]:
    """The alternatives that allow a capability or a SPIR-V extension."""
    bits = subgroup_operations(xml)
    found: dict[tuple[str, str], list[str]] = {}
    for enable in entry.findall("enable"):
        facts = enable.attrib
        if "feature" in facts:
            key = "feature", xml.feature_name(facts["struct"], facts["feature"])
        elif "property" in facts and facts["value"] in bits:
            key = "property", next(name for name in bits if bits[name] == bits[facts["value"]])
        elif "property" in facts:
            key = "property", facts["member"]
        elif "extension" in facts:
            key = "extension", facts["extension"]
        else:
            key = "version", facts["version"]
        found.setdefault(key, []).extend(filter(None, facts.get("requires", "").split(",")))
    return [(*key, tuple(dict.fromkeys(requires))) for key, requires in found.items()]


def capabilities(xml: VulkanXml, grammar: Any) -> Table:
    allowed = {item.get("name"): item for item in xml.root.iter("spirvcapability")}
    kind = next(kind for kind in grammar["operand_kinds"] if kind["kind"] == "Capability")
    table = {}
    for item in kind["enumerants"]:
        names = [item["enumerant"], *item.get("aliases", [])]
        found = [each for name in names if name in allowed for each in enables(xml, allowed[name])]
        if found:
            table[item["value"]] = tuple(dict.fromkeys(found))
    return table


def promises(xml: VulkanXml) -> dict[tuple[str, ...], set[str]]:
    """The features that a device must have if it has all the versions and names of the key."""
    table: dict[tuple[str, ...], set[str]] = {}
    for provider in (*xml.versions, *xml.extensions):
        name = re.sub(r"^VK_\w+_VERSION", "VK_VERSION", provider.attrib["name"])
        for block in filter(for_vulkan, provider.findall("require")):
            features = {
                xml.feature_name(item.attrib["struct"], item.attrib["name"])
                for item in block.findall("feature")
                if "," not in item.attrib["name"]  # one of several is a promise of none
            }
            if not features:
                continue
            for choice in read_depends(block.get("depends", "")):
                terms = [xml.feature_name(*t.split("::")) if "::" in t else t for t in choice]
                table.setdefault((name, *terms), set()).update(features)
    return table


def vulkan_tables(xml: VulkanXml) -> dict[str, Table]:
    return {
        "FEATURE_STRUCTS": feature_structs(xml),
        "PROPERTY_STRUCTS": {name: property_struct(xml, name) for name in PROPERTY_STRUCTS},
    }


def spirv_tables(xml: VulkanXml, grammar: Any) -> dict[str, Table | list[int]]:
    opcodes, plain = {}, []
    for item in grammar["instructions"]:
        kinds = [operand["kind"] for operand in item.get("operands", ())]
        only_ids = all(kind.startswith("Id") for kind in kinds)
        has_type, has_result = "IdResultType" in kinds, "IdResult" in kinds
        if only_ids and has_type:
            plain.append(item["opcode"])
        elif (has_result or not only_ids) and item["class"] != "@exclude":  # OpenCL's, for FPGAs
            opcodes[item["opcode"]] = (item["opname"], item["class"], has_type, has_result)
    return {
        "CAPABILITIES": capabilities(xml, grammar),
        "EXTENSIONS": {
            e.get("name"): tuple(enables(xml, e)) for e in xml.root.iter("spirvextension")
        },
        "OPCODES": opcodes,
        "PLAIN_OPCODES": plain,
    }


def operand_letters(operands: list[Any], kinds: dict[str, Any]) -> str:
    """A letter for each operand: see `spirv/code.py`."""
    letters = ""
    for operand in operands:
        kind = kinds[operand["kind"]]
        if kind["category"] == "Composite":
            return letters + operand_letters([{"kind": k} for k in kind["bases"]], kinds) + "+"
        own = {"IdResultType": "t", "IdResult": "r", "LiteralString": "s"}
        letters += own.get(kind["kind"], "i" if kind["category"] == "Id" else "n")
        if operand.get("quantifier") == "*" or kind["kind"] == "LiteralContextDependentNumber":
            return letters + "*"
        if any("parameters" in each for each in kind.get("enumerants", ())):
            return letters + ("i*" if kind["kind"] == "ImageOperands" else "n*")
    return letters


def grammar_tables(grammar: Any, extended: Any) -> dict[str, Table]:
    kinds = {kind["kind"]: kind for kind in grammar["operand_kinds"]}
    return {
        "INSTRUCTIONS": {
            item["opcode"]: (item["opname"], operand_letters(item.get("operands", []), kinds))
            for item in grammar["instructions"]
            if item["class"] != "@exclude"
        },
        "GLSL_STD_450": {item["opcode"]: item["opname"] for item in extended["instructions"]},
        "BUILT_INS": {item["value"]: item["enumerant"] for item in kinds["BuiltIn"]["enumerants"]},
    }


def registry_tables(xml: VulkanXml) -> dict[str, Table]:
    """What a generated package needs to read a profile. It has no shadergen to ask."""
    entries = [*xml.root.iter("spirvcapability"), *xml.root.iter("spirvextension")]
    all_enables = [each for entry in entries for each in enables(xml, entry)]
    owned: dict[str, list[str]] = {}
    renamed = {}
    for name, (_, _, _, owners, features) in feature_structs(xml).items():
        pairs = zip(xml.members(name), features, strict=True)
        if new_names := {member: feature for member, feature in pairs if member != feature}:
            aliases = [alias for alias, target in xml.aliases.items() if target == name]
            renamed.update(dict.fromkeys((name, *aliases), new_names))
        # A feature that two extensions offer does not tell which of them the device has.
        if len(owners) == 1 and not SUMMARY_STRUCT.match(name):
            owned.setdefault(owners[0], []).extend(features)
    bits = subgroup_operations(xml)
    for_shaders = {name for _, name, _ in all_enables}
    for_shaders.update(name for _, _, requires in all_enables for name in requires)
    for_shaders.update(name for name in owned if re.search("shader|layout|subgroup", name))
    for_shaders.update(("VK_KHR_relaxed_block_layout", "VK_KHR_maintenance4"))
    return {
        "EXTENSIONS": {
            name: (*facts, " ".join(owned.get(name, ()))) for name, facts in extensions(xml).items()
        },
        "PROMISES": {
            " ".join(key): " ".join(sorted(features))
            for key, features in promises(xml).items()
            if key[0].startswith("VK_VERSION") or key[0] in for_shaders
        },
        "RENAMED_FEATURES": renamed,
        "PROPERTY_FLAGS": {
            enable.attrib["member"]: enable.attrib["property"]
            for enable in xml.root.findall(".//enable[@value='VK_TRUE']")
        },
        "SUBGROUP_BITS": bits,
    }


def write(path: Path, sources: str, tables: dict[str, Any]) -> None:
    lines = [
        f'"""Facts from {sources}.\n\nWritten by scripts/make_vulkan_tables.py; do not edit.\n"""',
        "\n# ruff: noqa: E501\n# fmt: off",
        "from __future__ import annotations\n",
        "TYPE_CHECKING = False\nif TYPE_CHECKING:\n    from typing import Any",
    ]
    for name, table in tables.items():
        if isinstance(table, list):
            lines += ["", *textwrap.wrap(f"{name} = {table}", 100, subsequent_indent="    ")]
            continue
        lines.append(f"\n{name}: dict[{type(next(iter(table))).__name__}, Any] = {{")
        lines += [f"    {key!r}: {value!r}," for key, value in table.items()]
        lines.append("}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vk_xml", type=Path)
    parser.add_argument("grammar", type=Path)
    arguments = parser.parse_args()
    xml = VulkanXml(arguments.vk_xml)
    grammar = json.loads(arguments.grammar.read_bytes())
    vulkan = f"vk.xml {xml.version()}"
    spirv = "the SPIR-V grammar {major_version}.{minor_version} revision {revision}"
    both = f"{vulkan} and {spirv.format_map(grammar)}"
    write(PACKAGE / "khronos" / "vulkan_tables.py", vulkan, vulkan_tables(xml))
    write(PACKAGE / "khronos" / "spirv_tables.py", both, spirv_tables(xml, grammar))
    extended = json.loads(
        arguments.grammar.with_name("extinst.glsl.std.450.grammar.json").read_bytes()
    )
    instructions = grammar_tables(grammar, extended)
    write(PACKAGE / "khronos" / "grammar_tables.py", spirv.format_map(grammar), instructions)
    write(PACKAGE / "registry" / "vulkan_tables.py", vulkan, registry_tables(xml))


if __name__ == "__main__":
    main()
