"""The subgroup sizes that a device lets a compute shader ask for."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import interface_of, subgroup_size_of
from shadergen.registry.registry import ShaderInfo

_COMPUTE_STAGE = 0x20


class SubgroupSizes(NamedTuple):
    device: str
    default: int
    allowed: tuple[int, ...]
    most_in_workgroup: int

    def check(self, shader: ShaderInfo, local_size: Sequence[int]) -> None:
        if size := subgroup_size_of(shader):
            self._check_required(shader.name, size, math.prod(local_size))
        size = size or self.default
        # A matrix is spread over every lane of a subgroup, so a missing lane spoils the sums.
        if "cooperativeMatrix" in interface_of(shader).required_features and local_size[0] % size:
            raise DeviceError(
                f"{shader.name} uses cooperative matrices, so its local_size_x must be a multiple "
                f"of the subgroup size, {size} on {self.device}; it is {local_size[0]}"
            )

    def _check_required(self, shader: str, size: int, invocations: int) -> None:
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


def subgroup_sizes(profile: DeviceProfile, properties: Mapping[str, int]) -> SubgroupSizes:
    allowed = []
    stages = properties.get("requiredSubgroupSizeStages", 0)
    if "subgroupSizeControl" in profile.features and stages & _COMPUTE_STAGE:
        powers = (1 << bit for bit in range(properties["maxSubgroupSize"].bit_length()))
        allowed = [size for size in powers if size >= properties["minSubgroupSize"]]
    most = properties.get("maxComputeWorkgroupSubgroups", 0)
    return SubgroupSizes(profile.name, properties["subgroupSize"], tuple(allowed), most)
