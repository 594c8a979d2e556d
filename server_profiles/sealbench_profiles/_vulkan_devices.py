"""Lists the devices of this machine's Vulkan drivers.

The drivers are loaded in a process of their own, which runs this file, since one may crash.
"""

import contextlib
import ctypes
import json
import struct
import subprocess
import sys
from typing import NamedTuple

_KINDS = ("other", "integrated", "discrete", "virtual", "software")  # VkPhysicalDeviceType
_INSTANCE_CREATE_INFO = 1
_MOST_DEVICES = 64


class VulkanDevice(NamedTuple):
    name: str
    kind: str


def vulkan_devices() -> list[VulkanDevice]:
    command = [sys.executable, "-I", "-S", __file__]
    with contextlib.suppress(subprocess.SubprocessError, ValueError, IndexError):
        said = subprocess.check_output(command, timeout=30, stderr=subprocess.DEVNULL)
        return [VulkanDevice(*device) for device in json.loads(said.splitlines()[-1])]
    return []


def _ask_loader() -> list[VulkanDevice]:
    loader, instance = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p()
    request = struct.pack("I", _INSTANCE_CREATE_INFO).ljust(64, b"\0")
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)):
        return []
    count, handles = ctypes.c_uint32(_MOST_DEVICES), (ctypes.c_void_p * _MOST_DEVICES)()
    if loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles):
        return []
    devices = []
    for handle in handles[: count.value]:
        properties = ctypes.create_string_buffer(1024)  # VkPhysicalDeviceProperties takes 824
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        kind, name = struct.unpack_from("16xI256s", properties)
        devices.append(VulkanDevice(name.split(b"\0")[0].decode(errors="replace"), _KINDS[kind]))
    return devices


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(_ask_loader())}\n")
