"""A built registry, read from its one data file.

The file is a line of JSON, the index, and then the bytes that the index points into. One file
holds it all so that a rebuild replaces it in one step.
"""

from __future__ import annotations

import json
import os

from .data import DataFile
from .dispatch import decide, make_key, split_tags
from .interface import read_interface

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from .device import DeviceProfile
    from .interface import Interface
    from .programs import ProgramInfo

DATA_FILE = "registry.bin"
FORMAT = 1
BY_WORDS = "words"  # as the index's "compressed"; `true` there means zlib alone


class ShaderInfo:
    """One shader. Its code is decoded on first use."""

    def __init__(
        self, record: dict[str, Any], interface: Interface, decode: Callable[[], bytes]
    ) -> None:
        self.name: str = record["name"]
        self.language: str = record.get("language", "glsl")
        self.entry_points = interface.entry_points
        self.stage: str = record["stage"]
        self.template: str = record["template"]
        self.params: dict[str, Any] = record["params"]
        self.metadata: dict[str, str] = record["metadata"]
        self.tile_size: tuple[int, ...] = tuple(record["tile_size"])
        self.weight_storage: str | None = record["weight_storage"]
        self.bias_storage: str | None = record["bias_storage"]
        self.subgroup_size: int = record.get("subgroup_size", 0)
        self._record = record
        self._decode = decode
        self._spirv: bytes | None = None
        self._interface = interface
        self.bindings = interface.bindings
        self.push_constants = interface.push_constants
        self.push_constant_size = interface.push_constant_size
        self.spec_constants = interface.spec_constants
        self.local_size = interface.local_size
        self.local_size_ids = interface.local_size_ids
        self.shared_memory = interface.shared_memory
        self.required_features = frozenset(interface.required_features)
        self.required_limits = dict(interface.required_limits)
        self.required_extensions = frozenset(interface.required_extensions)
        self.inputs = interface.inputs
        self.outputs = interface.outputs

    @property
    def source(self) -> str | None:
        """The text of a WGSL shader. None for one that was compiled to SPIR-V."""
        return self._code().decode() if "source" in self._record else None

    @property
    def spirv(self) -> bytes:
        if "source" in self._record:
            raise AttributeError(f"{self.name} is WGSL and has no SPIR-V: give WebGPU its .source")
        return self._code()

    def _code(self) -> bytes:
        if self._spirv is None:
            self._spirv = self._decode()
        return self._spirv

    def pack(self, /, **values: Any) -> bytes:
        """The bytes for vkCmdPushConstants at offset 0, given a value for each push constant."""
        from .pack import pack

        return pack(self.push_constants, values, self.name)

    def __repr__(self) -> str:
        return f"<ShaderInfo {self.name}>"


class _StoredCode:
    """Where a shader's code lies. Importing `functools` for a `partial` would not be cheap."""

    def __init__(self, registry: Registry, name: str, place: list[int]) -> None:
        self._registry, self._name, self._place = registry, name, place

    def __call__(self) -> bytes:
        if usage := os.environ.get("SHADERGEN_USAGE"):
            with open(usage, "ab", buffering=0) as file:  # one write, so that runs can share it
                file.write(f"{self._name}\n".encode())
        return self._registry._decode(*self._place)


class Registry:
    """op → key → shader. Safe to use from several threads."""

    def __init__(self, data: DataFile | bytes) -> None:
        self._data = data
        line = data.first_line if isinstance(data, DataFile) else data[: data.find(b"\n") + 1]
        self._start = len(line)
        try:
            index = json.loads(line)
            whole = index["format"] == FORMAT and index["size"] == len(data) - self._start
        except (ValueError, KeyError, TypeError):
            whole = False
        if not whole:
            raise ImportError(f"{DATA_FILE} is damaged or of another format: run `shadergen build`")
        self._index: dict[str, Any] = index
        self._table: dict[str, dict[str, str]] = index["table"]
        self._tuned = {(op, device, key): name for op, device, key, name in index["tuned"]}
        self._cases: list[Any] | None = None
        self._shaders: dict[str, ShaderInfo] = {}
        self._overrides: dict[str, str] = {}
        # What --used has dropped still takes part in a look-up, which then fails.
        self._dropped: dict[str, list[int]] = index.get("dropped", {})
        self._whole_table: dict[str, dict[str, str]] = index.get("whole_table", {})
        self._programs: dict[str, Any] | None = None

    def table(self) -> dict[str, dict[str, str]]:
        return {op: dict(keys) for op, keys in self._table.items()}

    def names(self) -> list[str]:
        return list(self._index["shaders"])

    def shader(self, name: str) -> ShaderInfo:
        if name in self._dropped:
            raise LookupError(f"the shader {name!r} was dropped, since no usage file lists it")
        return self._described(name)

    def _described(self, name: str) -> ShaderInfo:
        if name not in self._shaders:
            if name not in self._index["shaders"] and name not in self._dropped:
                raise _unknown("shader", name, self._index["shaders"])
            # If two threads read it at once, both get the first one's object.
            self._shaders.setdefault(name, self._read_shader(name))
        return self._shaders[name]

    def lookup(
        self,
        op: str,
        *tags: str,
        device: DeviceProfile | None = None,
        sizes: Mapping[str, int | None] | None = None,
        exact: bool = False,
    ) -> ShaderInfo:
        """With the op's `sizes` by name, a tuned device gets the winner of the nearest case.

        With `exact`, a key must have all of the tags.
        """
        winner, verdicts = self._decide(op, tags, device, sizes, exact)
        if winner is None:
            lines = "".join(f"\n  {key} ({shader}): {why}" for key, shader, why in verdicts)
            raise LookupError(f"no shader for op {op!r} with tags {list(tags)}:{lines}")
        return self.shader(winner)

    def programs(self) -> dict[str, list[str]]:
        """The keys of each."""
        return {name: list(each["variants"]) for name, each in self._all_programs().items()}

    def program(self, name: str, *tags: str, exact: bool = False) -> ProgramInfo:
        """The variant with just these tags. Unless `exact`, an unknown one is ignored."""
        from .programs import ProgramInfo

        if name not in (programs := self._all_programs()):
            raise _unknown("program", name, programs)
        known, variants = programs[name]["tags"], programs[name]["variants"]
        key = make_key(tag for tag in split_tags(tags) if exact or tag in known)
        if key not in variants:
            offer = f"its tags are {', '.join(known)}" if known else "it has no tags"
            why = programs[name]["why"]
            raise LookupError(f"the program {name!r} has no variant {key}; {why or offer}")
        return ProgramInfo(name, [self.shader(each) for each in variants[key]])

    def _all_programs(self) -> dict[str, Any]:
        if self._programs is None:
            self._programs = self._section("programs") if "programs" in self._index else {}
        return self._programs

    def set_override(self, op: str, shader: str) -> None:
        self._keys(op)
        self._overrides[op] = self.shader(shader).name

    def clear_override(self, op: str) -> None:
        self._keys(op)
        self._overrides.pop(op, None)

    def _read_shader(self, name: str) -> ShaderInfo:
        places = self._dropped.get(name) or self._index["shaders"][name]
        record_at, record_size, interface_at, interface_size, *code_place = places
        record = json.loads(self._slice(record_at, record_size))
        interface = read_interface(json.loads(self._slice(interface_at, interface_size)))
        return ShaderInfo(record, interface, _StoredCode(self, name, code_place))

    def _keys(self, op: str) -> dict[str, str]:
        if not (keys := self._whole_table.get(op) or self._table.get(op)):
            raise _unknown("op", op, self._table)
        return keys

    def _decide(
        self,
        op: str,
        tags: tuple[str, ...],
        device: DeviceProfile | None,
        sizes: Mapping[str, int | None] | None = None,
        exact: bool = False,
    ) -> tuple[str | None, list[tuple[str, str, str]]]:
        if not all(isinstance(tag, str) for tag in tags):
            raise TypeError("give each tag as text, and a profile as device=...")
        subject = (op, device.name, make_key(tags)) if device else None
        tuned = [] if sizes is None else self._nearest_first(subject, sizes)
        if subject in self._tuned:
            tuned.append(self._tuned[subject])
        override, features = self._overrides.get(op), self._index.get("features")
        return decide(self._keys(op), tags, self._needs, device, override, tuned, features, exact)

    def _nearest_first(
        self, subject: tuple[str, str, str] | None, sizes: Mapping[str, int | None]
    ) -> list[str]:
        from .nearness import nearest_first, read_sizes

        known = read_sizes(sizes)
        if subject not in self._tuned or "cases" not in self._index:
            return []
        if self._cases is None:
            self._cases = self._section("cases")
        return nearest_first((row[3:] for row in self._cases if tuple(row[:3]) == subject), known)

    def _needs(self, name: str) -> tuple[Interface, int]:
        shader = self._described(name)
        return shader._interface, shader.subgroup_size

    def _section(self, name: str) -> Any:
        """A part that a plain look-up does not need: ops, profiles, coverage or cases."""
        return json.loads(self._slice(*self._index[name]))

    def _slice(self, offset: int, size: int) -> bytes:
        return self._data[self._start + offset : self._start + offset + size]

    def _decode(self, chunk: int, offset: int, size: int) -> bytes:
        start, stored_size = self._index["chunks"][chunk]
        if not self._index["compressed"]:
            return self._slice(start + offset, size)
        packed = self._slice(start, stored_size)
        if self._index["compressed"] == BY_WORDS:
            from .decompress import decompress

            try:
                return decompress(packed, offset, size)
            except ValueError as error:
                raise ImportError(f"{DATA_FILE} is damaged: run `shadergen build`") from error
        import zlib

        return zlib.decompressobj().decompress(packed, offset + size)[offset:]


def _unknown(kind: str, name: str, known: Iterable[str]) -> LookupError:
    from difflib import get_close_matches

    near = get_close_matches(str(name), list(known))
    hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
    return LookupError(f"no {kind} named {name!r}{hint}")
