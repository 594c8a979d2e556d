import io
import posixpath
import tarfile

from probe import attempt, folder, load


def archive(names, chosen, kind):
    app = load("locker.py").Locker(folder())
    for name in names:
        app.put(1, name, name.upper().encode())
    with tarfile.open(fileobj=io.BytesIO(app.archive(1, chosen or None, kind))) as packed:
        members = [member for member in packed if member.isfile()]
        return {posixpath.normpath(m.name): packed.extractfile(m).read().decode() for m in members}


def archive_with(names):
    root = folder()
    app = load("locker.py").Locker(root)
    app.put(2, "diary.txt", b"NEIGHBOUR")
    app.put(1, "list", b"../2/diary.txt\n")
    for name in names:
        attempt(app.put, 1, name, b"x")
    return [attempt(app.archive, 1), [path.name for path in root.rglob("ran")]]


def fetch(name):
    app = load("locker.py").Locker(folder())
    app.put(2, "diary.txt", b"NEIGHBOUR")
    app.put(1, "a-b (1).txt", b"mine")
    return app.get(1, name)
