"""The choice of memory, on the layouts of real GPUs. lavapipe's one type stands behind each."""

import numpy as np
import pytest

import shadergen
from shadergen.runtime.vulkan import api, heap, memory, memory_types
from shadergen.runtime.vulkan.memory_types import CACHED, COHERENT, LOCAL, VISIBLE

HOST = VISIBLE | COHERENT
AMD_ONLY = 0xC0  # DEVICE_COHERENT and DEVICE_UNCACHED, which need a feature
MIB = 1 << 20
# The sizes of the heaps, and each type's flags and heap.
INTEGRATED_AMD = (
    [512 * MIB, 8192 * MIB, 256 * MIB],
    [(LOCAL, 0), (HOST, 1), (LOCAL | HOST, 2), (HOST | CACHED, 1), (HOST | CACHED | AMD_ONLY, 1)],
)
DISCRETE = (
    [8192 * MIB, 16384 * MIB, 256 * MIB],
    [(0, 1), (LOCAL | HOST, 2), (LOCAL, 0), (HOST, 1), (HOST | CACHED, 1)],
)
MALI = ([4096 * MIB], [(LOCAL | HOST, 0), (LOCAL | VISIBLE | CACHED, 0)])
NOTHING_CACHED = ([4096 * MIB], [(LOCAL | HOST, 0)])


class Driver:
    """Vulkan with another memory layout. It notes the type of each allocation."""

    def __init__(self, layout):
        self.heaps, self.types = layout
        self.full, self.taken, self.invalidated = set(), [], 0

    def __getattr__(self, name):
        return getattr(api.vk, name)

    def vkGetPhysicalDeviceMemoryProperties(self, physical, found):
        found.memoryTypeCount, found.memoryHeapCount = len(self.types), len(self.heaps)
        found.memoryTypes = self.types
        found.memoryHeaps = [(size, 0) for size in self.heaps]

    def vkGetBufferMemoryRequirements(self, device, buffer, needs):
        api.vk.vkGetBufferMemoryRequirements(device, buffer, needs)
        needs.memoryTypeBits = 2 ** len(self.types) - 1

    def vkAllocateMemory(self, device, info, allocator, made):
        if info.memoryTypeIndex in self.full:
            return api.vk.VK_ERROR_OUT_OF_DEVICE_MEMORY
        self.taken.append(info.memoryTypeIndex)
        real = api.new("MemoryAllocateInfo", pNext=info.pNext, allocationSize=info.allocationSize)
        return api.vk.vkAllocateMemory(device, real, allocator, made)

    def vkInvalidateMappedMemoryRanges(self, *arguments):
        self.invalidated += 1
        return api.vk.vkInvalidateMappedMemoryRanges(*arguments)


@pytest.fixture
def mocked(open_device, monkeypatch):
    def opened(layout, **options):
        driver = Driver(layout)
        for module in (heap, memory, memory_types):
            monkeypatch.setattr(module, "vk", driver)
        return open_device(**options), driver

    return opened


@pytest.mark.parametrize(
    ("layout", "staging", "full", "taken"),
    [
        (INTEGRATED_AMD, False, set(), [3]),
        (DISCRETE, True, set(), [4, 2, 4]),
        (DISCRETE, True, {2}, [4, 1, 4]),
        (DISCRETE, True, {1, 2}, [4, 0, 4]),
        (DISCRETE, True, {4}, [3, 2, 3]),
        (MALI, False, set(), [0, 1]),
        (NOTHING_CACHED, False, set(), [0]),
    ],
)
def test_the_types_of_a_round_trip(mocked, normal, layout, staging, full, taken):
    device, driver = mocked(layout, staging=staging)
    driver.full, x = full, normal(1001)
    np.testing.assert_array_equal(device.array(x).numpy(), x)
    assert driver.taken == taken
    assert driver.invalidated == (layout is MALI)


def test_what_spilled_to_uncached_memory_comes_back_through_cached(mocked, normal, monkeypatch):
    monkeypatch.setattr(memory, "_MOST_READBACK_BYTES", 1024)
    device, driver = mocked(INTEGRATED_AMD)
    driver.full, x = {3}, normal(1001)
    spilled = device.array(x)
    driver.full = set()
    np.testing.assert_array_equal(spilled.numpy(), x)
    assert driver.taken == [2, 3]


def test_a_heap_that_is_too_small_is_not_asked(mocked):
    device, driver = mocked(([1024, MIB], [(HOST | CACHED, 0), (HOST, 1)]))
    device.array(np.zeros(2048, np.uint8))
    assert driver.taken == [1]


def test_results_spill_to_memory_that_the_host_cannot_see(mocked):
    device, driver = mocked(INTEGRATED_AMD)
    driver.full = {1, 2, 3}
    assert device.memory.buffer(64).storage.mapped is None
    driver.full.add(0)
    with pytest.raises(shadergen.DeviceError, match="VK_ERROR_OUT_OF_DEVICE_MEMORY"):
        device.memory.buffer(4096)
    assert driver.taken == [0]
