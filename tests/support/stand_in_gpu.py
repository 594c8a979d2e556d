"""A real llama-server with a GPU that is made of the CPU, and the driver that goes with it."""

import ctypes
import subprocess
from dataclasses import replace
from pathlib import Path

NVIDIA_SMI = """#!/bin/bash
used=0
for note in {ledger}/*; do [ -d "/proc/${{note##*/}}" ] && ((used += $(<"$note") >> 20)); done
fields=${{1#--query-gpu=}}
sed "s/,/, /g; s/name/Stand-in GPU/; s/memory.used/$used/; s/memory.total/{total_mib}/
     s/driver_version/580.0/" <<<"$fields"
"""


def install_stand_in(folder, server, source, total_mib):
    """Return the server that sees it. `folder` then holds an nvidia-smi, for PATH."""
    (ledger := folder / "ledger").mkdir()
    library, ggml = folder / "libcuda.so.1", source / "vendor/llama.cpp/ggml"
    libraries = next(server.path.parents[1].glob("*/libggml-cpu.so")).parent
    command = ["c++", "-std=c++17", "-shared", "-fPIC", Path(__file__).with_suffix(".cpp")]
    command += [f"-I{ggml}/src", f"-I{ggml}/include", f'-DLEDGER="{ledger}"']
    command += [f"-DTOTAL_MIB={total_mib}", f"-L{libraries}", "-lggml-cpu", "-lggml-base"]
    command += [f"-Wl,-rpath,{libraries},-soname,{library.name}", "-o", library]
    subprocess.run(command, check=True)
    ctypes.CDLL(library)  # from now on, this process finds it by its name
    scripts = {
        "nvidia-smi": NVIDIA_SMI.format(ledger=ledger, total_mib=total_mib),
        "llama-server": f'#!/bin/sh\nGGML_BACKEND_PATH={library} exec {server.path} "$@"\n',
    }
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "llama-replay").symlink_to(server.path.with_name("llama-replay"))
    return replace(server, path=folder / "llama-server", cmake_arguments=("-DGGML_CUDA=ON",))
