"""What the oracle takes from vk.xml. It shares no code and no table with shadergen."""

import re
from collections import defaultdict
from xml.etree import ElementTree

_BASE = "VkPhysicalDeviceFeatures2"


def _for_vulkan(elements):
    return [each for each in elements if "vulkan" in each.get("api", "vulkan").split(",")]


def _choices(depends):
    """The sets of names that satisfy an expression in which `+` is "and" and `,` is "or"."""
    tokens = iter(re.findall(r"\w+|[(),+]", depends))

    def group():
        choices, operator = [frozenset()], "+"
        for token in tokens:
            if token == ")":
                break
            if token in "+,":
                operator = token
                continue
            right = group() if token == "(" else [frozenset([token])]
            both = [a | b for a in choices for b in right]
            choices = both if operator == "+" else choices + right
        return choices

    return group()


class Specification:
    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        self.extensions = {each.get("name"): each for each in root.iterfind("extensions/extension")}
        self._numbers = dict(self._enumerants(root))

        self._structures = {}  # name → its sType, and its features in order
        aliases = {}
        for each in root.iterfind("types/type[@category='struct']"):
            name, members = each.get("name"), _for_vulkan(each.findall("member"))
            aliases[name] = each.get("alias", name)
            if _BASE in each.get("structextends", ""):
                features = [member.findtext("name") for member in members[2:]]
                self._structures[name] = members[0].get("values"), features
        first = root.iterfind("types/type[@name='VkPhysicalDeviceFeatures']/member/name")
        features = [name.text for name in first]
        self._structures[_BASE] = "VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2", features

        self._brings = defaultdict(
            set, VK_VERSION_1_0={_BASE}
        )  # a version or extension → structures
        for each in [*_for_vulkan(root.findall("feature")), *self.extensions.values()]:
            # A version comes in parts: VK_BASE_VERSION_1_2, VK_COMPUTE_VERSION_1_2, ...
            source = re.sub(r"^VK_[A-Z]+_VERSION_", "VK_VERSION_", each.get("name"))
            types = {aliases.get(name.get("name")) for name in each.iterfind("require/type")}
            self._brings[source] |= types & self._structures.keys()

    @staticmethod
    def _enumerants(root):
        for owner in [*root.findall("enums"), *root.findall("feature"), *root.iter("extension")]:
            for each in owner.iter("enum"):
                if each.get("offset"):
                    block = int(each.get("extnumber") or owner.get("number")) - 1
                    yield each.get("name"), 10**9 + 1000 * block + int(each.get("offset"))
                elif each.get("bitpos"):
                    yield each.get("name"), 1 << int(each.get("bitpos"))
                elif each.get("value", "").isdigit():
                    yield each.get("name"), int(each.get("value"))

    def number(self, enumerant):
        return self._numbers[enumerant]

    def with_dependencies(self, extensions, minor):
        """The device extensions to enable on Vulkan 1.minor: these, and the fewest they depend on."""
        versions = {f"VK_VERSION_1_{each}" for each in range(minor + 1)}
        found = set()
        for name in extensions:
            if self.extensions[name].get("type") == "device":
                choices = [
                    each - versions for each in _choices(self.extensions[name].get("depends", ""))
                ]
                fewest = min((each for each in choices if each <= self.extensions.keys()), key=len)
                found |= {name} | self.with_dependencies(fewest, minor)
        return found

    def place(self, feature, extensions, minor):
        """Its sType and its index there, or None if such a device has no structure with it."""
        sources = [*(f"VK_VERSION_1_{each}" for each in range(minor + 1)), *extensions]
        known = sorted({name for source in sources for name in self._brings[source]})
        # A chain may not hold both a version's structure and one that it sums up.
        for name in sorted(known, key=lambda name: not name.startswith("VkPhysicalDeviceVulkan1")):
            s_type, features = self._structures[name]
            if feature in features:
                return self.number(s_type), features.index(feature)
        return None
