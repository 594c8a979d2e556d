"""Holds a GPU's memory through NVIDIA's driver, as another program would."""

import contextlib
import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_ubyte, c_uint64, c_void_p

from sealbench_profiles import SetupError

INTEGRATED = 18  # CU_DEVICE_ATTRIBUTE_INTEGRATED


def call(name, *arguments):
    driver = ctypes.CDLL("libcuda.so.1")
    if code := getattr(driver, name)(*arguments):
        text = c_char_p()
        driver.cuGetErrorString(code, byref(text))
        raise SetupError(
            f"NVIDIA's driver answered {name} with error {code} ({(text.value or b'').decode()}). "
            "Close the programs that `nvidia-smi` lists, and run again."
        )


@contextlib.contextmanager
def context():
    """Use the first visible GPU from this thread. That alone takes some of its memory."""
    device, integrated, handle = c_int(), c_int(), c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", byref(device), 0)
    call("cuDeviceGetAttribute", byref(integrated), INTEGRATED, device)
    if integrated:
        raise SetupError("This GPU shares system memory, so it cannot stand in for one of 8 GB.")
    call("cuDevicePrimaryCtxRetain", byref(handle), device)
    try:
        call("cuCtxSetCurrent", handle)
        yield
    finally:
        call("cuDevicePrimaryCtxRelease_v2", device)


@contextlib.contextmanager
def holding(mib):
    """Needs a context. The names that end in _v2 take sizes of 64 bits."""
    address, size = c_uint64(), c_size_t(mib << 20)
    call("cuMemAlloc_v2", byref(address), size)
    try:
        call("cuMemsetD8_v2", address, c_ubyte(0), size)  # WSL2 takes memory only at its first use
        call("cuCtxSynchronize")
        yield
    finally:
        call("cuMemFree_v2", address)
