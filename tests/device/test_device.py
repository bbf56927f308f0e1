"""The device: its choice, its memory, its caches and its end."""

import gc
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device, list_devices
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.instance import choose
from support import run


def test_the_validation_layer_is_heard():
    with Device(validation=True) as device:
        fence = api.create("Fence", device.handle, flags=0x100)
        api.vk.vkDestroyFence(device.handle, fence, api.NULL)
    assert "VUID-VkFenceCreateInfo-flags" in device.validation_messages[0]


def test_a_device_is_chosen_by_index_name_or_environment(open_device, monkeypatch):
    first = list_devices()[0]
    assert set(first) == {"name", "vendor", "type", "api_version"}
    for choice in (0, "0", first["name"].upper()[1:]):
        assert open_device(choice=choice).profile.name == first["name"]
    monkeypatch.setenv("SHADERGEN_DEVICE", "abacus")
    with pytest.raises(shadergen.DeviceError, match=r"matches 'abacus'\. The devices are 0: "):
        Device()


def test_a_real_gpu_comes_first(device):
    kinds = {"soft": "cpu", "Iris": "integrated", "RTX 4090": "discrete"}
    devices = [device.physical._replace(name=name, type=kind) for name, kind in kinds.items()]
    assert choose(devices, None).name == choose(devices, "4090").name == "RTX 4090"
    assert choose(devices[:2], None).name == "Iris"
    assert choose(devices, "0").name == "soft"


NO_LOADER = """
import cffi, _cffi_backend, vulkan._vulkancache as cache, sys
class Without:
    def dlopen(self, name): raise OSError(name)
cache.ffi = Without()
del sys.modules["vulkan"], sys.modules["vulkan._vulkan"]
"""


@pytest.mark.parametrize(
    ("prelude", "drivers", "advice"),
    [
        ("", True, "found no Vulkan device"),
        (NO_LOADER, False, "found no Vulkan loader: install"),
        ("import sys; sys.modules['vulkan'] = None", False, "pip install numpy vulkan"),
        ("import sys; sys.modules['numpy'] = None", False, "pip install numpy vulkan"),
    ],
    ids=["driver", "loader", "vulkan", "numpy"],
)
def test_what_is_missing_is_named(library, tmp_path, prelude, drivers, advice):
    script = f"""{prelude}
import shadergen, shader_registry
try:
    shadergen.load(shader_registry)
except shadergen.DeviceError as error:
    print(error)
"""
    hidden = dict.fromkeys(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"] * drivers, f"{tmp_path}/no.json")
    said = run([sys.executable, "-Bc", script], library.output, env={**os.environ, **hidden}).stdout
    assert advice in said
    assert "install" in said


def test_planning_needs_neither_numpy_nor_vulkan():
    script = "import sys, shadergen.ops.plan; print({'numpy', 'vulkan'} & set(sys.modules))"
    assert run([sys.executable, "-c", script]).stdout == "set()\n"


def test_staging(library, open_device, normal):
    lib = shadergen.load(library.module(), device=open_device(staging=True))
    for count in (0, 1, 1001, 70_000, 1001):
        x = normal(count)
        resident = lib.device.array(x)
        assert resident.buffer.storage.mapped is None
        np.testing.assert_array_equal(lib.add(resident, lib.relu(x)).numpy(), x + np.maximum(x, 0))


def test_buffers_are_reused_but_never_while_in_use(fresh, normal):
    inputs = [normal(1000) for _ in range(5)]
    kept = [fresh.relu(fresh.device.array(x)) for x in inputs]
    fresh.relu(inputs[0])
    allocated = fresh.device.bytes_allocated
    for count in range(900, 1000):
        fresh.relu(normal(count))
    assert fresh.device.bytes_allocated == allocated
    np.testing.assert_array_equal(kept, np.maximum(inputs, 0))


def test_idle_buffers_are_bounded(device, monkeypatch):
    monkeypatch.setattr("shadergen.runtime.vulkan.memory._MOST_IDLE_BYTES", 100_000)
    for count in range(1, 200_000, 9_000):
        device.array(np.zeros(count, np.uint8))
    device.array(np.uint8(0))
    assert device.bytes_allocated < 101_000


def test_threads_take_turns(lib):
    def work(number):
        x = np.full(100 + number % 3, number, np.float32)
        return bool((lib.add(lib.relu(lib.device.array(x)), x).numpy() == 2 * number).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(200)))


def test_the_pipeline_cache_survives_on_disk_and_so_does_damage(library, open_device, tmp_path):
    def restored():
        with open_device(cache_dir=tmp_path) as device:
            assert shadergen.load(library.module(), device=device).relu(np.float32([2])) == 2
            return device.pipelines.bytes_restored

    assert restored() == 0
    assert restored() > 0
    (path,) = (tmp_path / "pipelines").iterdir()
    path.write_bytes(path.read_bytes()[:-3])
    assert restored() == 0
    assert restored() > 0


def test_a_closed_device_refuses_work(fresh):
    x = fresh.device.array(np.float32([1]))
    image = fresh.device.image(np.zeros((1, 1, 4), np.float32))
    fresh.close()  # the device was given to it, so it stays open
    assert fresh.relu(x).numpy() == 1
    fresh.device.close()
    for use in (x.numpy, image.numpy, fresh.prepare, lambda: fresh.relu(x)):
        with pytest.raises(shadergen.DeviceError, match="is closed"):
            use()


def test_a_device_lives_as_long_as_its_arrays(library):
    lib = shadergen.load(library.module())
    y, alive = lib.relu(lib.device.array(np.float32([3]))), weakref.ref(lib.device)
    del lib
    gc.collect()
    assert y.numpy() == 3
    del y
    assert alive() is None


def test_exit_is_clean_without_a_close(library):
    script = """
import numpy as np, shadergen, shader_registry
lib = shadergen.load(shader_registry)
y = lib.relu(lib.device.array(np.ones(3, np.float32)))
image = lib.device.image(np.ones((2, 2, 4), np.float32))
"""
    env = {**os.environ, "SHADERGEN_VALIDATION": "1"}
    done = run([sys.executable, "-Bc", script], library.output, env=env)
    assert "Validation" not in done.stdout + done.stderr
    assert "Exception" not in done.stderr
