import compileall
import ctypes
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import forks
from support import REPOSITORY, UNDER_WINE, Project, pinned_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SYSTEMS = {"posix": os.name == "posix", "linux": sys.platform == "linux"}
# `scripts/with-system.sh` installs what these fixtures need, and only on Linux.
LINUX_FIXTURES = {"current_vulkan", "dawn", "s3", "slangc"}


def pytest_sessionstart():
    """With PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package."""
    compileall.compile_dir(REPOSITORY / "codegen/shadergen", quiet=2)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        needs_device = item.path.parent.name == "device" and not item.get_closest_marker("windows")
        if needs_device or LINUX_FIXTURES.intersection(item.fixturenames):
            item.add_marker("linux")
        for system, is_here in SYSTEMS.items():
            if not is_here and item.get_closest_marker(system):
                item.add_marker(pytest.mark.skip(reason=f"needs {system}"))


@pytest.fixture(scope="session", autouse=True)
def toolchain(tmp_path_factory):
    """The pinned tools on PATH, a cache of the test run's own, and the fork servers."""
    for name in [name for name in os.environ if name.startswith("SHADERGEN_")]:
        if name != "SHADERGEN_DEVICE":
            del os.environ[name]
    os.environ["SHADERGEN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["NO_COLOR"] = "1"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the others spin whenever NumPy is imported
    tools = [] if UNDER_WINE else [pinned_folder()]  # Wine's PATH has relays to them
    folders = [Path(sys.executable).parent, *tools, os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    if UNDER_WINE:  # else Vulkan starts the desktop in a child, whose pipes then stay open
        ctypes.windll.user32.GetDesktopWindow()
    with forks.serving():
        yield


@pytest.fixture
def new_interpreters(monkeypatch):
    """For a test of how a process starts or ends: none is a fork of the tests' servers."""
    monkeypatch.setenv(forks.NO_FORKS, "1")


@pytest.fixture(scope="session")
def current_vulkan(toolchain):
    """The environment of a subprocess that sees only a current lavapipe, loader and layer.

    Its VULKAN_SDK is their folder, which also has `include/` and `share/vulkan/registry/vk.xml`.
    """
    prefix = REPOSITORY / ".venv/current-vulkan"
    if not (prefix / ".installed").exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no current Vulkan; `sh scripts/with-system.sh true` installs it")
    (driver,) = (prefix / "share/vulkan/icd.d").glob("lvp_icd.*.json")
    choices = ("VK_", "SHADERGEN_DEVICE")  # of the machine's own drivers and layers
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(choices)},
        "VULKAN_SDK": str(prefix),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "VK_DRIVER_FILES": str(driver),
        "VK_LAYER_PATH": str(prefix / "share/vulkan/explicit_layer.d"),
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
    }


@pytest.fixture(scope="session")
def dawn(toolchain):
    """What a subprocess needs in its environment to find Dawn. Without it, it finds wgpu."""
    prefix = REPOSITORY / ".venv/dawn"
    assert (prefix / ".installed").exists(), "`sh scripts/install-dawn.sh` installs Dawn"
    path = os.pathsep.join([str(prefix / "bin"), os.environ["PATH"]])
    return {"NODE_PATH": str(prefix / "node_modules"), "PATH": path}


@pytest.fixture(scope="session")
def slangc(toolchain):
    program = REPOSITORY / ".venv/slangc/slangc"
    assert program.exists(), "`sh scripts/install-slangc.sh` installs slangc"
    return program


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project é", tmp_path / "cache")


@pytest.fixture(scope="session")
def library(toolchain, tmp_path_factory):
    """The kernel library, built once. Tests must not change it."""
    scratch = tmp_path_factory.mktemp("library")
    built = Project(scratch / "library", scratch / "cache")
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, built.root / folder)
    built.build()
    return built
