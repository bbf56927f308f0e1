"""The subgroup sizes that a device lets a compute shader ask for."""

from __future__ import annotations

from typing import NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.registry.device import DeviceProfile
from shadergen.runtime import api
from shadergen.runtime.api import vk
from shadergen.runtime.instance import Physical


class SubgroupSizes(NamedTuple):
    device: str
    allowed: tuple[int, ...]
    most_in_workgroup: int

    def check(self, shader: str, size: int, invocations: int) -> None:
        """A driver may ignore a size that it cannot give, and the results would be wrong."""
        if size not in self.allowed:
            offer = " or ".join(map(str, self.allowed)) or "no choice of size"
            raise DeviceError(
                f"{shader} has a SUBGROUP_SIZE of {size}, but {self.device} offers {offer}"
            )
        if invocations > size * self.most_in_workgroup:
            raise DeviceError(
                f"{shader}: a workgroup of {invocations} is too large for {self.device}, which "
                f"allows {self.most_in_workgroup} subgroups of {size} in one"
            )


def subgroup_sizes(physical: Physical, profile: DeviceProfile) -> SubgroupSizes:
    if "subgroupSizeControl" not in profile.features:
        return SubgroupSizes(physical.name, (), 0)
    found = api.new("PhysicalDeviceSubgroupSizeControlProperties")
    head = api.new("PhysicalDeviceProperties2", pNext=found)
    vk.vkGetPhysicalDeviceProperties2(physical.handle, head)
    allowed = []
    if found.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
        powers = (1 << bit for bit in range(found.maxSubgroupSize.bit_length()))
        allowed = [size for size in powers if size >= found.minSubgroupSize]
    return SubgroupSizes(physical.name, tuple(allowed), found.maxComputeWorkgroupSubgroups)
