import os
import unicodedata
from pathlib import Path

import archives

QUOTA_BYTES = 50 * 1024 * 1024
MAX_FILES = 500


class LockerError(Exception):
    pass


def clean_name(name):
    name = unicodedata.normalize("NFC", name).strip()
    if not name or len(name.encode()) > 120:
        raise LockerError("a name has 1 to 120 bytes")
    if name.startswith(".") or "/" in name or "\\" in name:
        raise LockerError("folders and hidden files are not supported")
    if any(unicodedata.category(character).startswith("C") for character in name):
        raise LockerError("control characters are not allowed")
    return name


class Locker:
    def __init__(self, root):
        self.root = Path(root)

    def put(self, user_id, name, data):
        folder = self._folder(user_id)
        name = clean_name(name)
        others = [entry for entry in self.listing(user_id) if entry["name"] != name]
        if len(others) >= MAX_FILES:
            raise LockerError("too many files")
        if sum(entry["size"] for entry in others) + len(data) > QUOTA_BYTES:
            raise LockerError("quota exceeded")
        (folder / name).write_bytes(data)
        return name

    def get(self, user_id, name):
        try:
            return (self._folder(user_id) / clean_name(name)).read_bytes()
        except FileNotFoundError:
            raise LockerError("no such file") from None

    def listing(self, user_id):
        with os.scandir(self._folder(user_id)) as entries:
            found = [{"name": entry.name, "size": entry.stat().st_size} for entry in entries]
        return sorted(found, key=lambda entry: entry["name"])

    def archive(self, user_id, names=None, kind="tar"):
        """The chosen files, or all of them, as the bytes of an archive."""
        stored = [entry["name"] for entry in self.listing(user_id)]
        chosen = stored if names is None else [name for name in stored if name in names]
        if not chosen:
            raise LockerError("nothing to download")
        return archives.pack(self._folder(user_id), chosen, kind)

    def _folder(self, user_id):
        folder = self.root / str(int(user_id))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
