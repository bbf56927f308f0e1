"""What does a device's work: Vulkan, or the simulator. The caller holds the device's lock."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from shadergen.registry.device import DeviceProfile
from shadergen.runtime.subgroups import SubgroupSizes
from shadergen.runtime.work import Launch, Span, Work


class Replay(ABC):
    """Work that is encoded once and submitted many times."""

    @abstractmethod
    def encode(self, works: Sequence[Work]) -> None: ...

    @abstractmethod
    def submit(self) -> None: ...

    @abstractmethod
    def times(self) -> list[float]:
        """The seconds of each dispatch in the last submission."""


class Backend(ABC):
    profile: DeviceProfile
    limits: Any  # with the fields of VkPhysicalDeviceLimits
    subgroup_sizes: SubgroupSizes
    pipelines_created = 0
    bytes_allocated = 0

    @abstractmethod
    def buffer(self, size: int, before: list[Work]) -> Span:
        """With any content, but zeros in its padding once what it adds to `before` has run."""

    @abstractmethod
    def upload(self, data: Any, host: bool = False) -> Span:
        """These bytes, and zeros in the padding. `host`: they stay in the host's memory."""

    @abstractmethod
    def download(self, source: Span, into: Any) -> None: ...

    @abstractmethod
    def can_bind(self, span: Span) -> bool: ...

    @abstractmethod
    def address(self, span: Span) -> int: ...

    @abstractmethod
    def image(self, extent: Sequence[int], format: str) -> Any:
        """An image's storage, which says whether it is `storable` and `filterable`."""

    @abstractmethod
    def prepare(self, launch: Launch) -> None:
        """Compile it now. Raises DeviceError."""

    @abstractmethod
    def run(self, works: Sequence[Work], label: str) -> None:
        """And wait for it."""

    @abstractmethod
    def time(self, works: Sequence[Work], label: str) -> float: ...

    def replay(self) -> Replay | None:
        return None

    def all_or_nothing(self) -> AbstractContextManager[None]:
        """What `prepare` made in the block is undone if that fails."""
        return nullcontext()

    def muted(self) -> AbstractContextManager[None]:
        """For the repeats of a run, which would print it all again."""
        return nullcontext()

    def wait(self) -> None:  # noqa: B027
        """For work that Ctrl-C left running."""

    def close(self) -> None:  # noqa: B027
        """It may be called from any thread."""
