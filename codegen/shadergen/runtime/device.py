"""A device, and the lifetime of all that is made on it."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shadergen.diagnostics import DeviceError
from shadergen.model.dtypes import DTYPES
from shadergen.model.values import read_switch
from shadergen.runtime.arrays import DeviceArray, native, raw
from shadergen.runtime.backend import Backend
from shadergen.runtime.images import Image, Sampler, format_of
from shadergen.runtime.work import Copy, padded
from shadergen.storage import user_folder

if TYPE_CHECKING:
    from shadergen.runtime.recording import Recording

__all__ = ["Device", "DeviceArray", "Image", "Sampler", "list_devices"]

SIMULATOR = "simulator"
_devices: weakref.WeakSet[Device] = weakref.WeakSet()


def list_devices() -> list[dict[str, Any]]:
    """The name, vendor, type and api_version of each device, by index. Raises DeviceError."""
    from shadergen.runtime.vulkan.instance import open_devices

    with ExitStack() as cleanup:
        return [device.describe() for device in open_devices(cleanup)]


def _switch(given: bool | None, variable: str) -> bool:
    return read_switch(os.environ.get(variable, "")) if given is None else given


def _shut_down(lock: threading.RLock, backend: Backend, process: int) -> None:
    if os.getpid() == process:  # a forked child has none of the driver's threads, and would hang
        with lock:
            backend.close()


def _disown_devices() -> None:
    for device in _devices:
        device._inherited = True
        device.lock = threading.RLock()  # the thread that held the old one is gone


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_devices)


class Device:
    """Closes itself when it is collected, or at exit. Calls from several threads take turns.

    `choice` is an index, a part of a name, or "simulator". `without` names features to leave off,
    which shows how a library behaves on a lesser device. With `check`, and always in the
    simulator, a shader's mistake is a KernelFault. `subgroup_size` is the simulator's.
    """

    def __init__(
        self,
        choice: str | int | None = None,
        *,
        validation: bool | None = None,
        check: bool | None = None,
        staging: bool | None = None,
        without: Collection[str] = (),
        cache_dir: str | os.PathLike[str] | None = None,
        subgroup_size: int | None = None,
    ) -> None:
        self.lock = threading.RLock()
        self.validation_messages: list[str] = []
        self.recording: Recording | None = None
        wanted = os.environ.get("SHADERGEN_DEVICE") if choice is None else choice
        self.simulates = wanted == SIMULATOR
        self.check = self.simulates or _switch(check, "SHADERGEN_CHECK")
        self.backend: Backend
        if self.simulates:
            from shadergen.runtime.simulated import Simulator

            self.backend = Simulator(without, 32 if subgroup_size is None else subgroup_size)
        elif subgroup_size is not None:
            raise ValueError("only the simulator takes a subgroup_size")
        else:
            from shadergen.runtime.vulkan.backend import VulkanBackend

            folder = cache_dir or os.environ.get("SHADERGEN_CACHE_DIR") or user_folder("cache")
            validates = _switch(validation, "SHADERGEN_VALIDATION")
            self.backend = VulkanBackend(
                wanted,
                self.validation_messages if validates else None,
                prints=self.check,
                staging=_switch(staging, "SHADERGEN_STAGING"),
                without=without,
                cache_dir=Path(folder).absolute(),
            )
        self._finalizer = weakref.finalize(self, _shut_down, self.lock, self.backend, os.getpid())
        self._inherited = False
        _devices.add(self)
        self.profile, self.limits = self.backend.profile, self.backend.limits
        self.name = self.profile.name

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Vulkan's own objects, such as `handle`."""
            if "backend" not in vars(self):
                raise AttributeError(name)
            return getattr(self.backend, name)

    @property
    def pipelines_created(self) -> int:
        return self.backend.pipelines_created

    @property
    def bytes_allocated(self) -> int:
        """In buffers, those that wait for reuse included."""
        with self.lock:
            return self.backend.bytes_allocated

    def array(self, values: Any, dtype: Any = None) -> DeviceArray:
        """Copy an array to the device. As everywhere here, "float" and "int" have 32 bits."""
        if isinstance(dtype, str) and dtype in DTYPES:
            dtype = DTYPES[dtype].numpy
        array = native(values, dtype)
        if array.dtype.hasobject:
            raise TypeError("an array of Python objects cannot go to a device")
        self.check_size(array.nbytes, "the array")
        with self.lock:
            self.check_open()
            return DeviceArray(self, self.backend.upload(raw(array)), array.shape, array.dtype)

    def image(self, texels: Any, format: str | None = None) -> Image:
        """Copy ([depth,] height, width, channels) to a new image. `format` is GLSL's name."""
        array = native(texels)
        with self.lock:
            self.check_open()
            image = Image(self, array.shape, format_of(array, format))
            source = self.backend.upload(raw(array), host=True)
            self.backend.run([Copy(source, image, array.nbytes)], "a copy")
            return image

    def check_size(self, size: int, what: str) -> None:
        if padded(size) > (most := self.limits.maxStorageBufferRange):
            limit = f"{self.name} allows {most:,} in a buffer (maxStorageBufferRange)"
            raise DeviceError(f"{what} has {size:,} bytes, but {limit}")

    def check_open(self) -> None:
        """Every use of the device starts here, with the lock held."""
        if not self._finalizer.alive:
            raise DeviceError(f"the device {self.name} is closed")
        if self._inherited:
            raise DeviceError(
                f"the device {self.name} was opened before this process was forked; "
                'open it in the child, or start processes with the "spawn" method'
            )
        self.backend.wait()

    def close(self) -> None:
        """Save the pipeline cache and free everything. Arrays on the device become unusable."""
        self._finalizer()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Device {self.name}>"
