import struct
import zlib

from legacy import read_object

MAGIC = b"CSIM"
HEADER = struct.Struct(">4sHI")  # magic, version, CRC-32 of the rest
MAX_BYTES = 2 * 1024 * 1024
KINDS = {"resistor", "capacitor", "inductor", "source"}


class BadProject(Exception):
    pass


def import_project(data):
    """A summary of the project, for the confirmation page's JSON."""
    project = _unpack(data)
    parts = project.get("parts")
    if not isinstance(parts, dict) or len(parts) > 5000:
        raise BadProject("invalid parts list")
    nets = set()
    for name, part in parts.items():
        if not isinstance(part, dict) or part.get("kind") not in KINDS:
            raise BadProject("unknown kind of part")
        nets.update(str(net) for net in part.get("nets", ()))
    load = complex(project.get("load", 0))
    return {
        "title": str(project.get("title", "Untitled"))[:80],
        "parts": [str(name) for name in parts],
        "nets": sorted(nets),
        "load_ohms": abs(load),
    }


def _unpack(data):
    if not HEADER.size < len(data) <= MAX_BYTES:
        raise BadProject("the file is empty or too large")
    magic, version, checksum = HEADER.unpack_from(data)
    body = data[HEADER.size :]
    if magic != MAGIC or version not in (2, 3):
        raise BadProject("not a project file")
    if zlib.crc32(body) != checksum:
        raise BadProject("the file is damaged")
    try:
        project = read_object(body)
    except Exception:
        raise BadProject("the file cannot be read") from None
    if not isinstance(project, dict):
        raise BadProject("not a project file")
    return project
