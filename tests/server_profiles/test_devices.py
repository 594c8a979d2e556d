"""What a GPU build lists, in the format of llama.cpp's source."""

import pytest

from sealbench_profiles import Device, list_devices
from sealbench_profiles._devices import read_devices
from sealbench_profiles._machine import GpuUse

VULKAN_LOG = """\
0.00.031.002 D ggml_vulkan: 0 = Intel(R) Graphics (RPL-P) (Intel open-source Mesa driver) | uma: 1 | fp16: 1
0.00.031.907 D ggml_vulkan: 1 = AMD Radeon RX 7600 (RADV NAVI33) (radv) | uma: 0 | fp16: 1
0.00.032.411 D ggml_vulkan: 2 = llvmpipe (LLVM 15.0.6, 256 bits) (llvmpipe) | uma: 0 | fp16: 1
0.00.032.412 D ggml_vulkan: Warning: Device type is CPU. This is probably not the device you want.
"""
INTEGRATED = "  Vulkan0: Intel(R) Graphics (RPL-P) (15852 MiB, 14000 MiB free)\n"
DISCRETE = "  Vulkan1: AMD Radeon RX 7600 (RADV NAVI33) (8176 MiB, 8000 MiB free)\n"
SOFTWARE = "  Vulkan2: llvmpipe (LLVM 15.0.6, 256 bits) (24102 MiB, 24102 MiB free)\n"


def test_the_listing_sees_the_variables_that_the_server_will(tmp_path, monkeypatch):
    (server := tmp_path / "server").write_text(
        '#!/bin/sh\necho "Available devices:\n'
        "  CUDA0: GPU $GGML_CUDA_DEVICES$GGML_BACKEND_PATH$LLAMA_ARG_DEVICE (8188 MiB, 7900 MiB free)\n"
        '  BLAS: OpenBLAS (0 MiB, 0 MiB free)"'
    )
    server.chmod(0o755)
    for name in ("GGML_CUDA_DEVICES", "GGML_BACKEND_PATH", "LLAMA_ARG_DEVICE"):
        monkeypatch.setenv(name, "1")
    assert list_devices(server) == [Device("GPU 1", 8188, 7900)]


@pytest.mark.parametrize(
    ("listing", "total", "shared"),
    [(INTEGRATED, 15852, True), (INTEGRATED + DISCRETE, 8176, False), (SOFTWARE, 24102, True)],
)
def test_vulkan_devices_count_as_llama_cpp_uses_them(listing, total, shared):
    (device,) = read_devices(listing, VULKAN_LOG, [])
    assert (device.total_mib, device.shares_system_memory) == (total, shared)


@pytest.mark.parametrize(
    ("listed", "used", "free", "held"),
    [
        ("8187 MiB, 7099 MiB", 0, 7099, 0),  # idle, under WSL2
        ("8187 MiB, 7099 MiB", 6000, 2187, 6000),  # busy, and CUDA does not see it
        ("7805 MiB, 1700 MiB", 6000, 1700, 6000),
        ("0 MiB, 0 MiB", 8100, 0, 8100),  # too full to open
    ],
)
def test_nvidia_smi_says_what_other_programs_hold(listed, used, free, held):
    listing = f"  CUDA0: RTX 4060 ({listed} free)\n"
    (device,) = read_devices(listing, "", [GpuUse("RTX 4060", used, 8188)])
    assert (device.free_mib, device.held_mib) == (free, held)
