"""`install_python.py FOLDER VERSION [win-64]` makes another Python that can run the tests.

It comes from conda-forge, with the project's dependencies but not the project: put `codegen` on
PYTHONPATH. Each of the two steps is repeated only when its list of packages has changed.
"""

import asyncio
import itertools
import os
import shutil
import subprocess
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler
from packaging.requirements import Requirement

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYPROJECT = Path(__file__).parent.parent / "pyproject.toml"
# Of the extras, these are installed. The tests that need another do not run there.
FOR_TESTS = {"fsspec", "hypothesis", "numpy", "pytest", "pytest-xdist", "vulkan", "wgpu"}
# NumPy 2 crashes Wine 8. pip judges markers by this system, and so would leave two out.
FOR_WINE = ["numpy<2", "colorama", "distlib"]


async def install_interpreter(folder, version, platform):
    with TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        records = await rattler.solve(
            ["conda-forge"],
            [f"python={version}"],
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            platforms=[platform, "noarch"] if platform else None,
            virtual_packages=None if platform else rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            folder,
            cache_dir=Path(scratch, "packages"),
            platform=rattler.Platform(platform) if platform else None,
            show_progress=False,
        )


def requirements(version):
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    extras = map(Requirement, itertools.chain(*project["optional-dependencies"].values()))
    wanted = list(map(Requirement, project["dependencies"]))
    wanted += dict.fromkeys(each for each in extras if each.name in FOR_TESTS)
    return [
        f"{each.name}{each.specifier}"
        for each in wanted
        if not each.marker or each.marker.evaluate({"python_version": version})
    ]


def install_packages(folder, version, platform, wanted):
    pip = [sys.executable, "-m", "pip"]
    if platform:
        target = ["--target", folder / "Lib/site-packages", "--platform", "win_amd64"]
        pip += ["install", *target, "--python-version", version, "--only-binary", ":all:"]
    else:
        pip += ["--python", folder / "bin/python", "install"]
    quiet = ["--quiet", "--no-warn-conflicts", "--no-warn-script-location"]
    subprocess.run([*pip, *quiet, "--upgrade", *wanted], check=True)


def holds(record, text):
    return record.exists() and record.read_text() == text


def main(folder, version, platform=None):
    folder = Path(folder).resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not holds(folder / ".installed", version):
        print(f"installing from conda-forge: python={version} {platform or ''}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        asyncio.run(install_interpreter(folder, version, platform))
        (folder / ".installed").write_text(version)
    wanted = requirements(version) + (FOR_WINE if platform else [])
    if not holds(folder / ".packages", " ".join(wanted)):
        print("installing with pip:", *wanted, flush=True)
        install_packages(folder, version, platform, wanted)
        (folder / ".packages").write_text(" ".join(wanted))


if __name__ == "__main__":
    status = 0
    try:
        main(*sys.argv[1:])
    except Exception:
        traceback.print_exc()
        status = 1
    os._exit(status)  # rattler's worker threads can crash an interpreter that is shutting down
