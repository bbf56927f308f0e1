"""What `shadergen.load` gives: the ops and shaders of one registry, on one device."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.languages.targets import WGSL
from shadergen.ops.definition import Op, no_such_op
from shadergen.registry.internals import holds_text, op_definitions
from shadergen.registry.registry import Registry, ShaderInfo
from shadergen.runtime import direct
from shadergen.runtime.device import Device
from shadergen.runtime.ops import Operator
from shadergen.runtime.recording import AttrVariable, Recording


class Library:
    """Each op is an attribute. `lib["name"]` also reaches one that a method's name hides."""

    def __init__(
        self,
        registry: Registry,
        device: Device | str | int | None = None,
        cache_dir: Path | None = None,
        defined: Callable[[], Container[str]] = tuple,
    ) -> None:
        """`defined` gives the ops of the sources, for a message."""
        self._defined = defined
        if holds_text(registry):
            raise DeviceError(WGSL.why_no_ops)
        self.registry = registry
        self._owns_device = not isinstance(device, Device)
        self.device = device if isinstance(device, Device) else Device(device, cache_dir=cache_dir)
        self.ops = {
            name: Operator(Op.from_json(data), registry, self.device)
            for name, data in op_definitions(registry).items()
        }
        for name, operator in self.ops.items():
            if name in ("variable", "record") or not hasattr(Library, name):  # ops came first
                vars(self).setdefault(name, operator)

    def __getitem__(self, name: str) -> Operator:
        if name not in self.ops:
            raise LookupError(no_such_op(name, self.registry, self._defined()))
        return self.ops[name]

    def __getattr__(self, name: str) -> Operator:
        if "ops" not in vars(self) or name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(no_such_op(name, self.registry, self._defined()))

    def __contains__(self, name: str) -> bool:
        return name in self.ops

    def prepare(self, only: Iterable[str] | None = None) -> None:
        """Create each pipeline that no shape affects: all or nothing, and safe to repeat.

        `only` has the names of the shaders to prepare, such as the lines of a usage file.
        """
        names = None if only is None else {line.partition("#")[0].strip() for line in only}
        with self.device.lock:
            self.device.check_open()
            with self.device.backend.all_or_nothing():
                for operator in self.ops.values():
                    operator.prepare_shapeless(names)

    def variable(self, value: Any) -> AttrVariable:
        """An attr whose `value` can change between the replays of a recording."""
        return AttrVariable(value)

    def record(self) -> Recording:
        """In its `with` block, calls on this device are recorded, and nothing runs."""
        return Recording(self.device)

    def run(
        self,
        shader: str | ShaderInfo,
        resources: direct.Resources,
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] = (),
        constants: Mapping[str, Any] | None = None,
    ) -> None:
        """Dispatch any compute shader, and wait for it.

        `resources` lists the descriptors in order, or maps them by name, number or (set, binding).
        `constants` feeds push constants, specialization constants and uniform blocks by name.
        NumPy arrays that the shader can write are updated in place.
        """
        info = self.registry.shader(shader) if isinstance(shader, str) else shader
        direct.run(self.device, info, resources, global_size, local_size, constants or {})

    def close(self) -> None:
        """Close the device, unless it was given to this library."""
        if self._owns_device:
            self.device.close()

    def __enter__(self) -> Library:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Library of {', '.join(self.ops) or 'no ops'} on {self.device.name}>"
