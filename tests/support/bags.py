"""Opens bundles, and forges them as someone who knows the format would."""

import json
import zipfile
from pathlib import Path

from sealbench_bundles import open_bundle, seal


def payload(bundle):
    with open_bundle(Path(bundle)) as opened:
        return {path: opened.read(path) for path in opened.paths}


def read(bundle, name):
    data = payload(bundle)[name]
    return list(map(json.loads, data.splitlines())) if name.endswith(".jsonl") else json.loads(data)


def unpack(bundle, folder):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder)
    (bag,) = Path(folder).iterdir()
    return bag


def reseal(files, path):
    Path(path).write_bytes(seal("forged", files, {})[0])
    return path


def edit(files, name, change):
    """Apply `change` to a file's parsed content, and write it back in its own layout."""
    if name.endswith(".jsonl"):
        rows = list(map(json.loads, files[name].splitlines()))
        change(rows)
        files[name] = "".join(json.dumps(row) + "\n" for row in rows).encode()
    else:
        value = json.loads(files[name])
        change(value)
        files[name] = json.dumps(value, indent=4).encode()
