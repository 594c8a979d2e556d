"""Packs the GPU check for a machine that has CUDA, a C++ compiler and Python, but no network.

python -m tests.checks.gpu.pack 3.12
"""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from uv import find_uv_bin

from sealbench_profiles import SetupError
from sealbench_profiles._build import pinned_source, pinned_tools
from tests.checks.gpu.__main__ import Progress

ROOT = Path(__file__).parents[3]
NAME = "sealbench-gpu-check"
MOST_BYTES = 60 * 10**6
# What the check imports. They come with their own dependencies, at the lock file's versions.
PACKAGES = ("filelock", "gguf", "httpx", "platformdirs", "psutil", "pydantic", "tomli-w", "uv")
CODE = {
    "sealbench_profiles": "server_profiles/sealbench_profiles",
    **{
        f"sealbench/{path}": f"harness/sealbench/{path}"
        for path in ("__init__.py", "base", "replay")
    },
    **{
        path: path
        for path in ("tests/checks/gpu", "tests/support/shapes.py", "tests/support/toy_thinker.py")
    },
}
# Paths in the pack that neither the build nor the check reads.
UNUSED = re.compile(
    r".*/__pycache__|python/bin|python/numpy/(.*/)?tests"
    r"|tools/bin/c\w+|tools/cmake/data/(bin/(ctest|cpack|ccmake|cmake-gui)|doc|share/[^/]+/Help)"
    r"|source/(llama_cpp|diskcache)[^/]*"
    r"|source/vendor/llama.cpp/(benches|docs|examples|media|models|tests)"
)


def write_pack(target, python_version, progress):
    with tempfile.TemporaryDirectory() as scratch:
        libraries = Path(scratch, "python")
        progress("Fetching the wheels", 0, None)
        _install(libraries, python_version)
        (note := Path(scratch, "packed-for")).write_text(
            f"Python {python_version} on {platform.machine()}"
        )
        contents = {
            "check-gpu": Path(__file__).with_name("launcher.py"),
            "packed-for": note,
            "LICENSE": ROOT / "LICENSE",
            "README.md": ROOT / "docs/gpu-check.md",
            "python": libraries,
            **{f"python/{name}": ROOT / path for name, path in CODE.items()},
            "source": pinned_source(progress),
            "tools": pinned_tools(progress),
        }
        progress("Compressing", 0, None)
        with tarfile.open(packed := Path(scratch, target.name), "w:xz", preset=3) as archive:
            for name, path in contents.items():
                archive.add(path, f"{NAME}/{name}", filter=_as_packed)
        if (size := packed.stat().st_size) >= MOST_BYTES:
            raise SetupError(f"The pack has grown to {size / 1e6:.0f} MB. Add to UNUSED.")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(packed, target)


def _install(folder, python_version):
    export = [find_uv_bin(), "export", "--quiet", "--frozen", "--no-emit-project"]
    locked = subprocess.run(export, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    install = [find_uv_bin(), "pip", "install", "--quiet", "--only-binary=:all:", *PACKAGES]
    install += ["--constraints=-", f"--target={folder}", f"--python-version={python_version}"]
    install += [f"--python-platform={platform.machine()}-manylinux_2_28"]
    subprocess.run(install, input=locked, check=True)


def _as_packed(member):
    if UNUSED.fullmatch(member.name.removeprefix(f"{NAME}/")):
        return None
    # With the packer's clock ahead of the other machine's, ninja would never finish a build.
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=10**9, deep=False)


def python_version(text):
    if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", text):
        raise argparse.ArgumentTypeError("name 3.11 or later, as in PYTHON_VERSION=3.12")
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=python_version, help="the other machine's Python version")
    version = parser.parse_args().python
    target = Path(f"dist/{NAME}-py{version}.tar.xz")
    try:
        write_pack(target, version, Progress())
    except (SetupError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    print(f"{target} ({target.stat().st_size / 1e6:.1f} MB)")
