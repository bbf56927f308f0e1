"""A Vulkan device, and the lifetime of all that is made on it."""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from collections.abc import Collection
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from shadergen.diagnostics import DeviceError
from shadergen.model.dtypes import DTYPES
from shadergen.model.values import read_switch
from shadergen.runtime.api import NULL, Handle, vk
from shadergen.runtime.arrays import DeviceArray, native, raw
from shadergen.runtime.commands import CommandBuffer
from shadergen.runtime.features import open_device
from shadergen.runtime.images import Image, Sampler, create_sampler
from shadergen.runtime.instance import choose, open_devices
from shadergen.runtime.loop_guard import LoopGuard
from shadergen.runtime.memory import Memory, padded
from shadergen.runtime.pipelines import Pipelines
from shadergen.runtime.printing import Printer
from shadergen.runtime.stopwatch import Stopwatch
from shadergen.storage import user_folder

__all__ = ["Device", "DeviceArray", "Image", "Sampler", "list_devices"]

_devices: weakref.WeakSet[Device] = weakref.WeakSet()
# Closed devices that still run a kernel. Each later close frees those that have finished.
_closing: deque[tuple[CommandBuffer, ExitStack]] = deque()


def list_devices() -> list[dict[str, Any]]:
    """The name, vendor, type and api_version of each device, by index. Raises DeviceError."""
    with ExitStack() as cleanup:
        return [device.describe() for device in open_devices(cleanup)]


def _switch(given: bool | None, variable: str) -> bool:
    return read_switch(os.environ.get(variable, "")) if given is None else given


def _shut_down(
    lock: threading.RLock, commands: CommandBuffer, cleanup: ExitStack, process: int
) -> None:
    if os.getpid() != process:  # a forked child has none of the driver's threads, and would hang
        return
    with lock:
        _closing.append((commands, cleanup))
    # To wait for a kernel that Ctrl-C left running would keep the program from ending.
    for _ in range(len(_closing)):
        try:
            commands, cleanup = _closing.popleft()
        except IndexError:  # another thread took it
            break
        if commands.running():
            _closing.append((commands, cleanup))
        else:
            cleanup.close()


def _disown_devices() -> None:
    _closing.clear()
    for device in _devices:
        device._inherited = True
        device.lock = threading.RLock()  # the thread that held the old one is gone


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_devices)


class Device:
    """Closes itself when it is collected, or at exit. Calls from several threads take turns.

    `choice` is an index or a part of a name. `without` names features to leave off, which shows
    how a library behaves on a lesser device. With `check`, a shader's mistake is a KernelFault.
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
    ) -> None:
        self.lock = threading.RLock()
        self.check = _switch(check, "SHADERGEN_CHECK")
        self.printer = Printer()
        self.validation_messages: list[str] = []
        messages = self.validation_messages if _switch(validation, "SHADERGEN_VALIDATION") else None
        wanted = os.environ.get("SHADERGEN_DEVICE") if choice is None else choice
        folder = Path(cache_dir or os.environ.get("SHADERGEN_CACHE_DIR") or user_folder("cache"))
        with ExitStack() as cleanup:
            offered = open_devices(cleanup, messages, self.printer if self.check else None)
            physical = self.physical = choose(offered, wanted)
            self.handle, family, self.profile, self.subgroup_sizes = open_device(physical, without)
            cleanup.callback(vk.vkDestroyDevice, self.handle, NULL)
            self.commands = CommandBuffer(self.handle, family, cleanup)
            staged = _switch(staging, "SHADERGEN_STAGING")
            self.memory = Memory(self.handle, physical, self.commands, staged)
            cleanup.callback(self.memory.close)
            self.loop_guard = LoopGuard(physical, self.memory)
            self.pipelines = Pipelines(self.handle, physical, folder.absolute(), self.loop_guard)
            cleanup.callback(self.pipelines.close)
            self._cleanup = cleanup.pop_all()
        self._finalizer = weakref.finalize(
            self, _shut_down, self.lock, self.commands, self._cleanup, os.getpid()
        )
        self._inherited = False
        _devices.add(self)
        self._samplers: dict[tuple[Sampler, bool], Handle] = {}
        self.name = physical.name
        self.limits = physical.properties.limits
        self.max_workgroups: tuple[int, ...] = tuple(self.limits.maxComputeWorkGroupCount)

    @cached_property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self.handle, self.physical, self.commands, self._cleanup)

    @property
    def pipelines_created(self) -> int:
        return len(self.pipelines)

    @property
    def bytes_allocated(self) -> int:
        """In buffers, those that wait for reuse included."""
        with self.lock:
            return self.memory.allocated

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
            return DeviceArray(self, self.memory.upload(raw(array)), array.shape, array.dtype)

    def image(self, texels: Any, format: str | None = None) -> Image:
        """Copy ([depth,] height, width, channels) to a new image. `format` is GLSL's name."""
        with self.lock:
            self.check_open()
            return Image(self, native(texels), format)

    def sampler(self, sampler: Sampler, integers: bool) -> Handle:
        if (sampler, integers) not in self._samplers:
            handle = create_sampler(self.handle, sampler, integers, self._cleanup)
            self._samplers[sampler, integers] = handle
        return self._samplers[sampler, integers]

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
        if self.commands.pending:  # an interrupted kernel still has its buffers and descriptors
            self.commands.wait()

    def close(self) -> None:
        """Save the pipeline cache and free everything. Arrays on the device become unusable."""
        self._finalizer()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Device {self.name}>"
