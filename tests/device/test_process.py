"""A device and its process: forks, Ctrl-C, and finding the loader."""

import os
import sys
from pathlib import Path

import pytest

from shadergen.runtime.vulkan.loader import fallback_loaders
from support import run

FORK = """
import os, signal, threading, numpy as np, shadergen, shader_registry
lib = shadergen.load(shader_registry)
x = lib.device.array(np.float32([2]))
holder = threading.Thread(target=lambda: (lib.device.lock.acquire(), held.set(), forked.wait(),
                                          lib.device.lock.release()))
held, forked = threading.Event(), threading.Event()
holder.start()
held.wait()
if os.fork() == 0:
    signal.alarm(30)  # in place of a hang
    for use in (lambda: lib.relu(x), x.numpy, lib.prepare, lambda: lib.device.array([1])):
        try:
            use()
        except shadergen.DeviceError as error:
            print("forked" in str(error), flush=True)
    lib.close()
    os._exit(0)
forked.set()
print(os.wait()[1], lib.relu(x).numpy())
"""


def test_a_forked_child_is_refused_even_if_another_thread_held_the_device(library):
    said = run([sys.executable, "-Bc", FORK], library.output).stdout
    assert said.split() == ["True"] * 4 + ["0", "[2.]"]


# It runs, for minutes if need be, until the host sets `stop`.
SPIN = """
    #version 450
    layout(binding = 0) buffer State { uint started; uint stop; };
    void main() {
      started = 1;
      for (int i = 0; i < 60000 && atomicOr(stop, 0) == 0; ++i) atomicAdd(started, 2);
    }
"""
INTERRUPT = """
import os, signal, threading, time, numpy as np, shadergen, shader_registry
from shadergen.runtime.vulkan.api import ffi
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(300)  # in place of a hang
lib = shadergen.load(shader_registry)
state = lib.device.array(np.uint32([0, 0]))
words = ffi.cast("uint32_t*", state.buffer.storage.mapped)

def press():
    while not words[0]:
        time.sleep(0.01)
    signal.alarm(20)  # far less than the kernel would take
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=press).start()
try:
    lib.run("spin", [state], (60000, 10))
except KeyboardInterrupt:
    print("interrupted")
"""
GO_ON = """
words[1] = 1
fresh = np.uint32([0, 1])
lib.run("spin", [fresh], 1)
print(fresh)
"""


@pytest.mark.parametrize(
    ("then", "said"),
    [("", ""), ("lib.close(); print('closed')", "closed\n"), (GO_ON, "[1 1]\n")],
    ids=["exit", "close", "go-on"],
)
def test_ctrl_c_ends_the_wait_for_a_kernel(project, device, then, said):
    if device.physical.type != "cpu":
        pytest.skip("a GPU's watchdog would end the kernel")
    project.write({"templates/spin.glsl": SPIN}).build()
    env = {**project.env, "SHADERGEN_VALIDATION": "1"}
    done = run([sys.executable, "-Bc", INTERRUPT + then], project.output, env=env)
    assert (done.stdout, done.stderr) == (f"interrupted\n{said}", "")


def test_only_macos_has_loaders_outside_the_search_path():
    assert fallback_loaders("linux", {"HOMEBREW_PREFIX": "/brew"}) == []
    assert fallback_loaders("darwin", {})[0] == Path("/opt/homebrew/lib/libvulkan.1.dylib")


# As on a Mac, no bare name finds the loader.
HOMEBREW = """
import os, pathlib, sys, numpy as np, shadergen, shader_registry, vulkan._vulkancache as cache
real = cache.ffi
mapped = pathlib.Path("/proc/self/maps").read_text().split()
link = pathlib.Path(os.environ["HOMEBREW_PREFIX"], "lib/libvulkan.1.dylib")
link.parent.mkdir()
link.symlink_to(next(word for word in mapped if "/libvulkan.so" in word))

class PathsOnly:
    def dlopen(self, name):
        return real.dlopen(os.path.join(link.parents[1], name))
    def __getattr__(self, name):
        return getattr(real, name)

cache.ffi = PathsOnly()
del sys.modules["vulkan"], sys.modules["vulkan._vulkan"]
sys.platform = "darwin"
print(shadergen.load(shader_registry).relu(np.float32([-1, 2])))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it borrows Linux's loader")
def test_the_loader_is_found_in_the_folder_of_homebrew(library, tmp_path):
    env = {**os.environ, "HOMEBREW_PREFIX": str(tmp_path)}
    assert run([sys.executable, "-Bc", HOMEBREW], library.output, env=env).stdout == "[0. 2.]\n"
