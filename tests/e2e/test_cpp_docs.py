"""The programs and the Meson project of docs/cpp.md. Its CMake project is in test_cpp.py."""

import os
import re
import time

import pytest

from support import CHECK, FILL, REPOSITORY, doc_files, run

pytestmark = pytest.mark.linux

DOCS = doc_files("docs/cpp.md")
VALIDATED = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
WITHOUT_PROTOTYPES = """
#define VK_NO_PROTOTYPES
#include <dlfcn.h>

#include "engine.h"
#include "shader_registry_device.h"

int main() {
  void* address = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
  const auto get = reinterpret_cast<PFN_vkGetInstanceProcAddr>(address);
  sr::run::Device device("", get);
  CHECK(device);
  Engine engine(get, device.instance(), device.physical_device(), device.handle(), device.profile());
  const auto x = device.buffer(std::vector<float>(1000, 2)), y = device.buffer(x.size());
  CHECK(device.submit([&](auto to) { return engine.record(to, x.handle(), y.handle()); }));
  CHECK(y.read<float>() == std::vector<float>(1000, 6));
}
"""


def printed(program):
    return run([program], env={**os.environ, **VALIDATED}).stdout


def test_the_meson_project_runs_the_op_of_the_walk_through(project):
    def build():
        time.sleep(0.02)  # so that what follows is newer than the last edit
        output = run(["meson", "compile", "-C", "build"], project.root, env=project.env).stdout
        time.sleep(0.02)
        return output

    manual = (REPOSITORY / "docs/cpp.md").read_text()
    (lines,) = re.findall(r"```cpp\n(  const sr::run::Buffer scale.*?)```", manual, re.S)
    head, _, tail = re.split(
        r"(  const sr::ops::Plan.*?expected.*?\n)", DOCS["main.cpp"], flags=re.S
    )
    program = head + lines + tail
    assert program.count("\n") <= 35
    project.run("init", ".")
    project.write({**doc_files("docs/ops.md"), **DOCS, "main.cpp": program})
    project.write({"templates/k.glslt": FILL.replace("$V", "1")})
    run(["meson", "setup", "build"], project.root)
    build()
    assert printed(project.root / "build/demo") == "scale_rows_float is right\n"
    assert "no work to do" in build()

    project.write({"templates/k.glslt": FILL.replace("$V", "2")})
    (compiled,) = re.findall(r"Compiling.*", build())
    assert compiled.endswith("shader_registry.cpp.o")
    project.write({"templates/k.glslt": "// a comment\n" + FILL.replace("$V", "2")})
    assert "Compiling" not in build()
    assert "no work to do" in build()


def test_the_engine_runs_with_a_loader_opened_at_run_time(project):
    project.run("init", ".")
    project.write(DOCS).build()
    assert printed(project.program(CHECK + WITHOUT_PROTOTYPES, "-ldl", "-pthread")) == ""
