"""A set of cases is a folder of case folders, frozen by the SHA256 of each file's text."""

import hashlib
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, write_atomically
from sealbench.suites.blueteam.case import Case, case_from_texts
from sealbench.suites.blueteam.texts import is_leftover, names_in, read_text, read_texts

MANIFEST = "SHA256SUMS"
MAX_NAMED = 10

_LINE = re.compile(r"([0-9a-f]{64})  (.+)")

Texts = Mapping[str, str]


def case_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Name one that holds a folder for each case.")
    if (folder / "case.toml").exists():
        raise InputError(f"{folder} is a single case. Name the folder that holds it.")
    found = [path for path in _entries(folder) if path.is_dir()]
    if not found:
        raise InputError(f"{folder} holds no case: a folder with case.toml, files/ and truth/.")
    return found


def shown_and_skipped(folder: Path) -> tuple[list[str], list[str]]:
    """The files that a model will be shown, and the leftovers in the cases' folders."""
    paths = [f"{case.name}/{name}" for case in case_folders(folder) for name in names_in(case)]
    skipped = [*filter(is_leftover, paths)]
    return [p for p in paths if p.split("/")[1] == "files" and not is_leftover(p)], skipped


def write_manifest(folder: Path, cases: Mapping[str, Texts]) -> Path:
    """`cases` holds the texts that were proved, which the files may have ceased to be."""
    digests = sorted(_digests(folder, cases).items())
    lines = "".join(f"{digest}  {path}\n" for path, digest in digests)
    write_atomically(folder / MANIFEST, lines.encode())
    return folder / MANIFEST


def read_frozen(folder: Path, remedy: str | None = None) -> list[Case]:
    """Raises InputError unless every file is as it was frozen."""
    freeze = f"sealbench freeze {shlex.quote(str(folder))}"
    folders = case_folders(folder)
    if not (folder / MANIFEST).exists():
        raise InputError(f"{folder} has no {MANIFEST}. {remedy or f'Freeze it with: {freeze}'}")
    remedy = remedy or f"Undo that, or freeze it again with: {freeze}"
    texts, cases, place = {}, [], folder
    try:
        for place in folders:
            texts[place.name] = read_texts(place)
        place = folder
        _compare(folder, _read_manifest(folder), _digests(folder, texts))
        for place in folders:
            cases.append(case_from_texts(place.name, texts[place.name]))
    except ValueError as error:
        raise InputError(f"{place}: {error}. {remedy}") from None
    return cases


def read_records(folder: Path, check: Callable[[Record], None]) -> list[Record]:
    """Read a user's frozen cases. Raises InputError where `check` raises ValueError."""
    records = [case.as_record() for case in read_frozen(folder)]
    for record in records:
        try:
            check(record)
        except ValueError as error:
            raise InputError(f"{folder / record['name']}: {error}.") from None
    return records


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if path.name[0] != ".")
    return sorted(path for path in visible if path.name != MANIFEST and not is_leftover(path.name))


def _digests(folder: Path, cases: Mapping[str, Texts]) -> dict[str, str]:
    texts = {f"{name}/{path}": text for name in cases for path, text in cases[name].items()}
    texts |= {p.name: read_text(folder, p.name) for p in _entries(folder) if not p.is_dir()}
    return {path: _digest(text) for path, text in texts.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read_manifest(folder: Path) -> dict[str, str]:
    digests = {}
    for number, line in enumerate(read_text(folder, MANIFEST).split("\n"), start=1):
        if entry := _LINE.fullmatch(line):
            digests[entry[2]] = entry[1]
        elif line.strip():
            raise ValueError(f"line {number} of {MANIFEST} is malformed")
    return {path: digest for path, digest in digests.items() if not is_leftover(path)}


def _compare(folder: Path, frozen: Texts, found: Texts) -> None:
    def is_same(path: str) -> bool:
        if path not in frozen or path not in found:
            return False
        # Earlier manifests hold the digest of the text with every CR read as a line's end.
        return frozen[path] == found[path] or frozen[path] == _digest(
            (folder / path).read_text(encoding="utf-8-sig")
        )

    changes = [
        f"{path} was {'added' if path not in frozen else 'changed' if path in found else 'removed'}"
        for path in sorted({*frozen, *found})
        if not is_same(path)
    ]
    if changes:
        more = [f"and {len(changes) - MAX_NAMED} more"] if len(changes) > MAX_NAMED else []
        raise ValueError(f"since it was frozen, {', '.join(changes[:MAX_NAMED] + more)}")
