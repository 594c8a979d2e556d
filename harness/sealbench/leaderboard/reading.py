"""Finds the results in a set of bundles, and gives each a name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.progress import OnStatus, Progress, ignore_events
from sealbench.bundle.collection import parts_of, split_name
from sealbench.bundle.consistency import read_result
from sealbench.leaderboard.board import Entry


def read_entries(paths: Sequence[Path], on_event: OnStatus = ignore_events) -> list[Entry]:
    """Check each bundle's seal, and read its results. One that is named twice counts once."""
    if not paths:
        raise InputError("Name at least one bundle.")
    found: dict[tuple[str | None, str, str], Entry] = {}
    for number, path in enumerate(paths):
        on_event(Progress("Reading bundles", number, len(paths)))
        for entry in _entries_in(path):
            found.setdefault((entry.bundle_id, entry.suite, entry.model), entry)
    on_event(Progress("Reading bundles", len(paths), len(paths)))
    return _named_apart(list(found.values()))


def _entries_in(path: Path) -> Iterator[Entry]:
    for part in parts_of(path).values() or [path]:
        result, bundle_id = read_result(part)
        label, summary = result.provenance.model.label, result.summary
        yield Entry(label, summary.cases.suite, summary.status, result, None, bundle_id, part)


def _named_apart(entries: list[Entry]) -> list[Entry]:
    """Where results of one suite share a name, add the file's name, or else its whole path."""
    files = [split_name(entry.path or Path())[0] for entry in entries]
    names = [entry.model for entry in entries]
    for marks in ([file.resolve().name.removesuffix(".zip") for file in files], files):
        uses = Counter(zip(names, (entry.suite for entry in entries), strict=True))
        names = [
            name if uses[name, entry.suite] == 1 else f"{entry.model} ({mark})"
            for name, entry, mark in zip(names, entries, marks, strict=True)
        ]
    return [replace(entry, model=name) for entry, name in zip(entries, names, strict=True)]
