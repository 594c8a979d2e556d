#!/usr/bin/env python3
"""The `check-gpu` command of a pack. It uses no package of this machine's."""

import os
import platform
import sys
from pathlib import Path

pack = Path(__file__).resolve().parent
packed_for = (pack / "packed-for").read_text()
this = f"Python {sys.version_info[0]}.{sys.version_info[1]} on {platform.machine()}"
if this != packed_for:
    print(
        f"This pack is for {packed_for}, and this is {this}. "
        "Run it with that Python, or pack again with PYTHON_VERSION set.",
        file=sys.stderr,
    )
    sys.exit(2)
if not sys.flags.no_site:
    os.execv(sys.executable, [sys.executable, "-I", "-S", "-u", __file__, *sys.argv[1:]])
sys.path.insert(0, str(pack / "python"))

from tests.checks.gpu.__main__ import run  # noqa: E402

run(pack)
