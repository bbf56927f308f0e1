"""The generated C++ under other compilers, and after headers that are full of macros."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import CXX, REPOSITORY, doc_files, run

pytestmark = pytest.mark.linux

MINGW = "x86_64-w64-mingw32-g++"
AARCH64 = "aarch64-linux-gnu-g++"
RELEASE = REPOSITORY / "tests/released/0.1.0"
X11 = ["X11/Xlib.h", "sys/param.h", "termios.h"]
# Object-like and function-like macros of the C library, X11 and Windows, and a word of cpp's own.
MACROS = """INT32_MAX UINT8_MAX INT8_C EXIT_FAILURE ENOENT PATH_MAX howmany B0 ECHO Status Bool Success
    Always max min pascal CONST OPAQUE RGB TRANSPARENT WIN32 defined""".split()


def compiler(program, headers=()):
    """The start of a command line. In CI a missing compiler or header is a failure."""
    if not os.environ.get("CI"):
        wanted = headers if program == AARCH64 else ("zlib.h", *headers)
        source = "".join(f"#include <{header}>\n" for header in wanted)
        probe = [program, "-M", "-xc++", "-"]
        if not shutil.which(program) or run(probe, status=None, input=source).returncode:
            pytest.skip(f"{program} or its headers are missing; only apt has them")
    return [program, *CXX[1:], *(flag for header in headers for flag in ("-include", header))]


@pytest.fixture(scope="module")
def vulkan_headers(toolchain, tmp_path_factory):
    """A folder that has only these, since a cross compiler must not see the host's C library."""
    listing = run(["g++", "-M", "-xc++", "-"], input="#include <vulkan/vulkan.h>\n").stdout
    system = Path(re.search(r"(\S+)/vulkan/vulkan\.h", listing)[1])
    folder = tmp_path_factory.mktemp("include")
    for name in ("vulkan", "vk_video"):
        (folder / name).symlink_to(system / name)
    return f"-isystem{folder}"


@pytest.mark.parametrize("shards", [[], ["--cpp-shards", "2"]], ids=["whole", "shards"])
@pytest.mark.parametrize("compress", [[], ["--compress"]], ids=["plain", "compressed"])
@pytest.mark.parametrize("program", ["clang++", MINGW])
def test_the_sources_compile_and_link(project, program, compress, shards):
    command = compiler(program)
    shutil.copytree(RELEASE / "project", project.root, dirs_exist_ok=True)
    project.build(*compress, *shards)
    main = (
        '#include "kernels.h"\nint main() { return VK_KERNEL(scale_f16).code()[0] != 0x7230203; }\n'
    )
    project.write({"main.cpp": main})
    sources = ["main.cpp", *sorted(project.output.glob("*.cpp"))]
    run([*command, "-Igenerated", *sources, *["-lz"] * len(compress), "-omain.exe"], project.root)
    if program == MINGW:
        assert (project.root / "main.exe").read_bytes().startswith(b"MZ")
    else:
        run([project.root / "main.exe"])


@pytest.mark.parametrize(
    ("program", "before"), [("clang++", X11), (MINGW, []), (MINGW, ["windows.h"])], ids=str
)
def test_a_program_that_uses_every_header_compiles(project, vulkan_headers, program, before):
    command = [*compiler(program, before), vulkan_headers, "-Igenerated", "-fsyntax-only"]
    shutil.copytree(RELEASE / "project", project.root, dirs_exist_ok=True)
    project.build("--compress")
    sources = [RELEASE / "programs/main.cpp", "generated/kernels.cpp"]
    assert run([*command, *sources], project.root).stderr == ""


@pytest.mark.parametrize(
    ("program", "before"), [("clang++", X11), (MINGW, ["windows.h"]), (AARCH64, [])], ids=str
)
def test_the_program_of_the_docs_compiles(project, vulkan_headers, program, before):
    command = [*compiler(program, before), vulkan_headers, "-Igenerated", "-c", "main.cpp"]
    project.run("init", ".")
    project.write(doc_files("docs/cpp.md")).build()
    assert run(command, project.root).stderr == ""


def project_of_names(names):
    """Each name is a shader, a block, a member, an op, a tensor, a size and an attr."""
    files, ops = {}, []
    for name in names:
        files[f"templates/{name}.comp"] = f"""
            #version 450
            // REGISTER_FOR = ('{name}', ['catchall'])
            layout(binding = 0) buffer Y {{ float y[]; }};
            void main() {{}}
        """
        files[f"templates/has_{name}.comp"] = f"""
            #version 450
            layout(binding = 0) uniform {name} {{ int unused; }} block;
            layout(push_constant) uniform Push {{ int {name}; }} push;
            void main() {{}}
        """
        result = 'outputs: {y: "float[1]"}'
        step = f"steps: [{{op: {name}, global_size: 1, bindings: {{%s}}}}]"
        ops += [
            f"{name}: {{{result}, global_size: 1}}",
            f'tensor_{name}: {{outputs: {{{name}: "float[1]"}}, {step % f"{name}: y"}}}',
            f"size_{name}: {{{result}, sizes: {{{name}: 2}}, flops: {name}, {step % ''}}}",
            f"attr_{name}: {{{result}, attrs: {{{name}: int}}, flops: {name}, {step % ''}}}",
        ]
    return {**files, "params/all.ops.yaml": "\n".join(ops)}


USES_NAMES = """
#include "%(name)s_constants.h"
#include "%(name)s_device.h"
#include "%(name)s_ops.h"
#include "%(name)s_vulkan.h"

#if !defined(EXIT_FAILURE) || !defined(%(name)s)
#error a macro was not restored
#endif
const auto& shader = VK_KERNEL(Status);
const auto& other = VK_LOOKUP_KERNEL(max);

#undef %(name)s
#undef pascal
namespace ours = %(name)s;
auto plan = (ours::ops::max)();
auto renamed = ours::ops::INT32_MAX_();
int sum = ours::constants::has_max::PushConstants{}.max + ours::constants::has_pascal::PushConstants{}.pascal;
int word = ours::constants::has_defined::PushConstants{}.defined;
"""


@pytest.mark.parametrize(
    ("program", "before", "name"),
    [
        ("g++", [], "INT64_MAX"),
        ("clang++", X11, "Complex"),
        (MINGW, ["windows.h"], "CALLBACK"),
    ],
    ids=str,
)
def test_names_may_be_macros(project, vulkan_headers, program, before, name):
    command = [*compiler(program, before), vulkan_headers, "-Igenerated", "-fsyntax-only"]
    project.write({**project_of_names(MACROS), "main.cpp": USES_NAMES % {"name": name}})
    project.build("--name", name, "--cpp-shards", "1")
    assert run([*command, "main.cpp", *project.output.glob("*.cpp")], project.root).stderr == ""


def test_a_name_that_windows_gives_a_suffix_can_be_called(project):
    command = [*compiler(MINGW, ["windows.h"]), "-Igenerated", "-fsyntax-only"]
    main = '#include "shader_registry_ops.h"\nauto plan = shader_registry::ops::LoadImage();\n'
    project.write({**project_of_names(["LoadImage"]), "main.cpp": main}).build()
    assert run([*command, "main.cpp"], project.root).stderr == ""


@pytest.mark.parametrize("program", ["clang++", MINGW, "aarch64-linux-gnu-g++"])
def test_the_tuner_compiles(project, vulkan_headers, program):
    command = [*compiler(program), vulkan_headers, "-c", "tuner/main.cpp"]
    project.run("init", ".")
    project.run("tune", "scale", "--shape", "x=100", "--emit-cpp", "tuner")
    assert run(command, project.root).stderr == ""
