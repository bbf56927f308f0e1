"""The chips that Mesa imitates. Its drivers compile with no hardware if a shim is preloaded."""

from __future__ import annotations

import os
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from shadergen.diagnostics import DeviceError
from shadergen.workers.worker import Launcher

INSTALL_HINT = (
    "install a current Mesa with its shims (`apt install mesa-vulkan-drivers mesa-drm-shim`), or "
    "unpack one with shadergen's scripts/install-mesa.sh and name its folder in SHADERGEN_MESA"
)


class ChipFamily(NamedTuple):
    driver: str  # as in libvulkan_<driver>.so
    shim: str
    variable: str  # by which the shim is told the chip
    chips: dict[str, str]  # its value for each name


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_FAMILIES = (
    ChipFamily(
        "radeon",
        "amdgpu",
        "AMDGPU_GPU_ID",
        _same("polaris10 vega10 renoir navi10 navi21 vangogh navi31 phoenix strix1 gfx1201"),
    ),
    ChipFamily(
        "freedreno",
        "freedreno",
        "FD_GPU_ID",
        {f"adreno{n}": str(n) for n in (630, 660, 740, 750, 830)},
    ),
    ChipFamily("asahi", "asahi", "", {"m1": ""}),
    ChipFamily(
        "nouveau", "nouveau", "NOUVEAU_CHIPSET", {"tu102": "162", "ga102": "172", "ad102": "192"}
    ),
)
CHIPS = {name: family for family in _FAMILIES for name in family.chips}


def launcher_for(chip: str) -> Launcher:
    """How to start a worker that sees only this chip. Raises DeviceError."""
    if sys.platform != "linux":
        raise DeviceError(f"Mesa can imitate {chip} only on Linux")
    family, unpacked = CHIPS[chip], os.environ.get("SHADERGEN_MESA")
    root, arch = Path(unpacked or "/").absolute(), sysconfig.get_config_var("MULTIARCH") or ""
    prefixes = [root / "usr", root / "usr/local", root]
    folders = [
        p / lib for p in prefixes for lib in (f"lib/{arch}", "lib64", "lib") if (p / lib).is_dir()
    ]

    def find(places: list[Path], pattern: str) -> Path | None:
        found = (path for place in places for path in sorted(place.glob(pattern)))
        return next((path for path in found if path.is_file()), None)

    wanted = f"libvulkan_{family.driver}.so", f"lib{family.shim}_noop_drm_shim.so"
    driver, shim = (find(folders, name) for name in wanted)
    manifest = find([p / "share/vulkan/icd.d" for p in prefixes], f"{family.driver}_icd*.json")
    if not (driver and shim and manifest):
        lacking = " and ".join(
            n for n, path in zip(wanted, (driver, shim), strict=True) if not path
        )
        where = f"{unpacked} (SHADERGEN_MESA)" if unpacked else "this system"
        raise DeviceError(
            f"{chip} needs {lacking or 'a driver file'}, which {where} lacks: {INSTALL_HINT}"
        )

    environment = {
        "VK_DRIVER_FILES": str(manifest),
        "VK_ICD_FILENAMES": str(manifest),
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
        "MESA_SHADER_CACHE_DISABLE": "true",
        **({family.variable: family.chips[chip]} if family.variable else {}),
    }
    path = os.pathsep.join(map(str, folders))
    if unpacked and (loader := find(folders, "ld-linux*.so.?")):  # its libraries need their own
        return Launcher((str(loader), "--library-path", path, "--preload", shim.name), environment)
    own = {"LD_LIBRARY_PATH": path} if unpacked else {}
    return Launcher((), {**environment, **own, "LD_PRELOAD": shim.name})
