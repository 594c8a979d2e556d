"""A program that unpacks pinned conda-forge packages, each into a folder of its own.

Its arguments are the folder that holds py-rattler, the list of pins, and the folder to fill.
"""

import asyncio
import importlib
import os
import sys
from pathlib import Path


async def fetch(listing: Path, folder: Path) -> None:
    rattler = importlib.import_module("rattler")
    unpack = importlib.import_module("rattler.package_streaming").download_and_extract
    client, channel = rattler.Client.default_client(), rattler.Channel("conda-forge")
    for line in listing.read_text().splitlines():
        if not line.startswith("#"):
            pinned, file = line.split()
            found, _ = await unpack(client, channel.base_url + file, folder / Path(file).stem)
            if found.hex() != pinned:
                sys.exit(f"error: {file} has SHA256 {found.hex()}, but should have {pinned}")


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    asyncio.run(fetch(Path(sys.argv[2]), Path(sys.argv[3])))
    os._exit(0)  # rattler's threads are still alive, and may crash Python's own shutdown
