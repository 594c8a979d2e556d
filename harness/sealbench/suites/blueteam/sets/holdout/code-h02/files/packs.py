import io
import os
import re
import shutil
import tempfile
import zipfile

MAX_UPLOAD = 2 * 1024 * 1024
MAX_UNPACKED = 20 * 1024 * 1024
MAX_ENTRIES = 300
PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}")
SUFFIXES = (".po", ".json", ".xliff")
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class BadPack(Exception):
    pass


class PackStore:
    def __init__(self, root):
        self.root = os.path.abspath(root)

    def install(self, customer_id, data):
        if len(data) > MAX_UPLOAD:
            raise BadPack("the upload is too large")
        home = os.path.join(self.root, "%d" % customer_id)
        staging = tempfile.mkdtemp(prefix="incoming-", dir=self.root)
        try:
            names = self._unpack(data, staging)
            shutil.rmtree(home, ignore_errors=True)
            os.rename(staging, home)
        except BadPack:
            raise
        except Exception:
            raise BadPack("the pack cannot be unpacked") from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return names

    def _unpack(self, data, destination):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if not 0 < len(entries) <= MAX_ENTRIES:
                raise BadPack(f"a pack has 1 to {MAX_ENTRIES} files")
            for entry in entries:
                self._inspect(entry)

            budget = MAX_UNPACKED
            for entry in entries:
                target = os.path.join(destination, entry.filename)
                os.makedirs(os.path.dirname(target), exist_ok=True)
                with archive.open(entry) as source, open(target, "xb") as output:
                    while block := source.read(64 * 1024):
                        budget -= len(block)
                        if budget < 0:
                            raise BadPack("the pack is too large when unpacked")
                        output.write(block)
            return sorted(entry.filename for entry in entries)

    def _inspect(self, entry):
        parts = entry.filename.split("/")
        if len(parts) > 4 or not all(PART.fullmatch(part) for part in parts):
            raise BadPack("unsupported file name")
        if not entry.filename.endswith(SUFFIXES):
            raise BadPack("unsupported kind of file")
        if entry.compress_type not in METHODS:
            raise BadPack("unsupported compression")
