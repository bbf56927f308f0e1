"""What a device offers, as far as the choice of a shader goes."""

from __future__ import annotations

from .hardware import LIMITS, VENDORS
from .record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from os import PathLike
    from typing import Any

    from .interface import Interface


__all__ = ["LIMITS", "VENDORS", "DeviceProfile", "api_version", "spell_version"]


def api_version(major: int, minor: int) -> int:
    return major << 22 | minor << 12


def _read_version(text: str) -> int:
    """From "1", "1.3" or "1.3.250"; the patch number plays no part."""
    major, *rest = text.split(".")
    return api_version(int(major), int(rest[0]) if rest else 0)


def spell_version(version: int) -> str:
    return f"{version >> 22 & 127}.{version >> 12 & 1023}"


class DeviceProfile(Record):
    """A feature that is not listed is missing. A limit that is not listed rules nothing out."""

    vendor: str
    features: frozenset[str]
    limits: Mapping[str, int]
    name: str  # the Vulkan deviceName, by which tuning knows the device
    extensions: frozenset[str] | None  # None if the profile does not say, which rules nothing out

    def __init__(
        self,
        vendor: str | None = None,
        features: Iterable[str] = (),
        limits: Mapping[str, Any] | None = None,
        name: str = "",
        extensions: Iterable[str] | None = None,
    ) -> None:
        for what, names in (("features", features), ("extensions", extensions)):
            if isinstance(names, str):
                raise TypeError(f"{what} is a collection of names: write {{{names!r}}}")
        flat: dict[str, int] = {}
        for key, value in (limits or {}).items():
            if isinstance(value, (list, tuple)):
                flat.update({f"{key}[{axis}]": item for axis, item in enumerate(value)})
            elif key == "apiVersion" and isinstance(value, (str, float)):
                flat[key] = _read_version(str(value))
            else:
                flat[key] = value
        vars(self).update(vendor=vendor or "", features=frozenset(features), limits=flat, name=name)
        vars(self)["extensions"] = None if extensions is None else frozenset(extensions)

    def __hash__(self) -> int:
        return hash((self.vendor, self.features, self.name))

    @classmethod
    def from_json(
        cls, source: str | PathLike[str] | Mapping[str, Any], profile: str | None = None
    ) -> DeviceProfile:
        """Read `vulkaninfo --json` output or a Vulkan Profiles file, by path or already parsed."""
        from .profiles import read_profile

        return cls(**read_profile(source, profile))

    def lacks(self, interface: Interface) -> list[str]:
        """What a shader needs and this device does not have."""
        missing = [name for name in interface.required_features if name not in self.features]
        for name, needed in interface.required_limits:
            if (offered := self.limits.get(name, needed)) < needed:
                if name == "apiVersion":
                    missing.append(f"Vulkan {spell_version(needed)}")
                else:
                    missing.append(f"{name} of {needed} (it has {offered})")
        return missing
