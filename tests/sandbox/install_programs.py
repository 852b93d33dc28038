"""Installs pinned conda-forge programs into a folder: install_programs.py FOLDER SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(folder: Path, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    # py-rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
