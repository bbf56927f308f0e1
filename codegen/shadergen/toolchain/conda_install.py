"""`conda_install.py FOLDER SPEC...` installs packages from conda-forge, without conda or root."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


async def install(folder: str, specs: list[str]) -> None:
    import rattler

    Path(folder).parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=Path(folder).parent) as scratch:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        packages = Path(scratch, "packages")
        await rattler.install(records, folder, cache_dir=packages, show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(sys.argv[1], sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's worker threads can crash an interpreter that is shutting down
