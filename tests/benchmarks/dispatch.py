"""What a small op on device arrays costs over Vulkan itself, and whether calls grow memory.

    python tests/benchmarks/dispatch.py

Exits 1 if the op costs over twice the bare dispatch, or if memory grows.
"""

import resource
import statistics
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import shadergen
from shadergen.runtime.launch import specialize
from shadergen.runtime.vulkan.api import NULL, ffi, new, vk
from shadergen.runtime.vulkan.programs import COMPUTE

COUNT, ROUNDS, CALLS = 256, 40, 250
MOST_GROWTH = 1 << 20


def bare_dispatch(lib, x):
    """Record, submit and wait for the same shader, with every structure and descriptor ready."""
    device, commands = lib.device, lib.device.commands
    code = specialize(device, lib.registry.lookup("relu", "float"), {}, ())
    program = device.pipelines.program(code.shader, code.bindings)
    pipeline, sets = device.pipelines.get(program, {}, code.local_size), program.descriptors(slot=1)
    y = device.array(np.zeros(COUNT, np.float32))
    for info, array in zip(sets.infos.values(), (y, x), strict=True):
        info[0].buffer, info[0].range = array.buffer.storage.handle, array.buffer.size
    sets.update()
    handle, recording, layout = device.handle, commands.buffer, program.layout
    pool, queue, fence = commands._pool, device.queue._queue, device.queue._fence
    begin = new("CommandBufferBeginInfo", flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
    submit = new("SubmitInfo", commandBufferCount=1, pCommandBuffers=[recording])
    fences, push = ffi.new("VkFence[]", [fence]), struct.pack("<I", COUNT)
    point = vk.VK_PIPELINE_BIND_POINT_COMPUTE

    def dispatch():
        vk.vkResetCommandPool(handle, pool, 0)
        vk.vkBeginCommandBuffer(recording, begin)
        vk.vkCmdBindPipeline(recording, point, pipeline)
        vk.vkCmdBindDescriptorSets(recording, point, layout, 0, 1, sets.sets, 0, NULL)
        vk.vkCmdPushConstants(recording, layout, COMPUTE, 0, 4, push)
        vk.vkCmdDispatch(recording, COUNT // 64, 1, 1)
        vk.vkEndCommandBuffer(recording)
        vk.vkQueueSubmit(queue, 1, submit, fence)
        vk.vkWaitForFences(handle, 1, fences, 1, 2**64 - 1)
        vk.vkResetFences(handle, 1, fences)
        return y

    return dispatch


def microseconds(call, times):
    started = time.perf_counter()
    for _ in range(times):
        call()
    return (time.perf_counter() - started) / times * 1e6


def resident_bytes():
    """The present size where the system tells it, and else the peak."""
    if (statm := Path("/proc/self/statm")).exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    with tempfile.TemporaryDirectory() as output:
        lib = shadergen.load(Path(__file__).parents[2], output=output)
    x = lib.device.array(np.linspace(-1, 1, COUNT), np.float32)
    calls = {"bare": bare_dispatch(lib, x), "op": lambda: lib.relu(x)}
    for call in calls.values():
        assert np.array_equal(call(), np.maximum(x, 0))
        microseconds(call, 1000)

    rounds = [[microseconds(call, CALLS) for call in calls.values()] for _ in range(ROUNDS)]
    bare, op = map(statistics.median, zip(*rounds, strict=True))
    before = resident_bytes(), lib.device.bytes_allocated
    microseconds(calls["op"], 10_000)
    host, device = resident_bytes() - before[0], lib.device.bytes_allocated - before[1]

    print(f"relu of {COUNT} floats on {lib.device.name}")
    print(f"bare record, submit and wait: {bare:.1f} µs")
    print(f"lib.relu on a device array:   {op:.1f} µs ({op / bare:.2f} times)")
    print(f"growth over 10,000 calls:     {host:,} bytes of the process, {device:,} of buffers")
    return op > 2 * bare or host > MOST_GROWTH or device > 0


if __name__ == "__main__":
    sys.exit(int(main()))
