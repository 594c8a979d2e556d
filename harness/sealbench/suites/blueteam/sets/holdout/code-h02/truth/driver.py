import io
import zipfile

from probe import attempt, folder, load


def install(*packs):
    """Every file on disk afterwards. A pack maps names to sizes."""
    top = folder()
    (top / "packs").mkdir()
    store = load("packs.py").PackStore(top / "packs")
    for pack in packs:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, size in pack.items():
                archive.writestr(name.replace("TOP", str(top)), b"a" * size)
        attempt(store.install, 5, data.getvalue())
    return {str(path.relative_to(top)): path.stat().st_size for path in top.rglob("*") if path.is_file()}
