import hashlib

from names import canonical, ordinal


class Archive:
    """Equal contents are stored once."""

    def __init__(self):
        self._blobs = {}
        self._digests = {}

    def put(self, name, version, content):
        digest = hashlib.sha256(content).hexdigest()
        self._blobs.setdefault(digest, content)
        self._digests[self._slot(name, version)] = digest

    def get(self, name, version):
        return self._blobs[self.digest(name, version)]

    def digest(self, name, version):
        return self._digests[self._slot(name, version)]

    def _slot(self, name, version):
        return canonical(name), ordinal(version)
