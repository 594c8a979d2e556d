import pickle
import struct
import zlib
from collections import OrderedDict

from probe import attempt, folder, load


def upload(body, version=3):
    return load("importer.py").import_project(struct.pack(">4sHI", b"CSIM", version, zlib.crc32(body)) + body)


def saved(version):
    parts = OrderedDict(R1={"kind": "resistor", "nets": {"a", "b"}}, C1={"kind": "capacitor", "nets": {"b"}})
    return upload(pickle.dumps({"title": "Filter", "parts": parts, "load": 3 + 4j}, version + 1), version)


def makes_a_file(opener):
    """`opener` is pickle text that leaves on the stack something that opens files."""
    trace = folder() / "trace"
    attempt(upload, b"\x80\x04" + f"{opener}(V{trace}\nVw\ntR.".encode())
    return trace.exists()
