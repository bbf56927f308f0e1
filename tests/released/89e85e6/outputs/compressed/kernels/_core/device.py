"""What a device offers, as far as the choice of a shader goes."""

from __future__ import annotations

from .hardware import LIMITS, VENDORS, api_version, read_version, spell_version
from .record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from os import PathLike
    from typing import Any

    from .interface import Interface


__all__ = ["LIMITS", "VENDORS", "DeviceProfile", "api_version", "spell_version"]


class DeviceProfile(Record):
    """A feature that is not listed is missing. A limit that is not listed rules nothing out."""

    vendor: str
    features: frozenset[str]
    limits: Mapping[str, int]
    name: str  # the Vulkan deviceName, by which tuning knows the device
    extensions: frozenset[str] | None  # None if the profile does not say, which rules nothing out
    guaranteed: frozenset[str]  # features that a Vulkan Profiles file implies without listing them

    def __init__(
        self,
        vendor: str | None = None,
        features: Iterable[str] = (),
        limits: Mapping[str, Any] | None = None,
        name: str = "",
        extensions: Iterable[str] | None = None,
        guaranteed: Iterable[str] = (),
    ) -> None:
        for what, names in (("features", features), ("extensions", extensions)):
            if isinstance(names, str):
                raise TypeError(f"{what} is a collection of names: write {{{names!r}}}")
        flat: dict[str, int] = {}
        for key, value in (limits or {}).items():
            if isinstance(value, (list, tuple)):
                flat.update({f"{key}[{axis}]": item for axis, item in enumerate(value)})
            elif key == "apiVersion" and isinstance(value, (str, float)):
                flat[key] = read_version(str(value))
            else:
                flat[key] = value
        vars(self).update(
            vendor=vendor or "",
            features=frozenset(features),
            limits=flat,
            name=name,
            extensions=None if extensions is None else frozenset(extensions),
            guaranteed=frozenset(guaranteed),
        )

    def __hash__(self) -> int:
        return hash((self.vendor, self.features, self.name))

    @classmethod
    def from_json(
        cls, source: str | PathLike[str] | Mapping[str, Any], profile: str | None = None
    ) -> DeviceProfile:
        """Read `vulkaninfo --json` output or a Vulkan Profiles file, by path or already parsed."""
        from .profiles import read_profile

        return cls(**read_profile(source, profile))

    def lacks(self, interface: Interface, subgroup_size: int = 0) -> list[str]:
        """What a shader needs and this device does not have. Its twin is in the generated C++."""
        # The interfaces of a package from the first release have neither of these.
        alternatives = getattr(interface, "alternatives", {})
        extensions = getattr(interface, "required_extensions", ())
        missing = []
        for names, has in (
            (interface.required_features, self._lists),
            (extensions, self._has_extension),
        ):
            for name in names:
                others = alternatives.get(name, ())
                if not has(name) and not any(map(has, others)):
                    missing.append(f"{name} (or {' or '.join(others)})" if others else name)
        for name, needed in interface.required_limits:
            if (offered := self.limits.get(name, needed)) < needed:
                if name == "apiVersion":
                    missing.append(f"Vulkan {spell_version(needed)}")
                elif (name, needed) != ("maxSubgroupSize", subgroup_size):  # said below
                    missing.append(f"{name} of {needed} (it has {offered})")
        if subgroup_size:
            least = self.limits.get("minSubgroupSize", 1)
            most = self.limits.get("maxSubgroupSize", max(least, subgroup_size))
            if not least <= subgroup_size <= most:
                choice = f"{least} to {most}" if least <= most else "no choice"
                missing.append(f"a subgroup size of {subgroup_size} (it offers {choice})")
        return missing

    def _lists(self, name: str) -> bool:
        """An extension stands in for a feature only if listed: a version may make it optional."""
        return name in self.features or name in self.guaranteed or name in (self.extensions or ())

    def _has_extension(self, name: str) -> bool:
        if self.extensions is None or self._lists(name):
            return True
        from .guarantees import signs_of_extension

        minor, features = signs_of_extension(name)
        included = minor is not None and self.limits.get("apiVersion", 0) >= api_version(1, minor)
        return included or any(map(self._lists, features))
