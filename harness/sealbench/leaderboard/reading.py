"""Makes a leaderboard of the results in a set of bundles, and gives each a name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sealbench.base.errors import CheckFailed, InputError
from sealbench.base.progress import OnStatus, Progress, ignore_events
from sealbench.bundle.collection import open_parts, part_name, split_name, study_of
from sealbench.bundle.consistency import result_in
from sealbench.leaderboard.board import Entry, Leaderboard, build_leaderboard
from sealbench.records.study import StudyRecord
from sealbench_bundles import BundleError


def read_leaderboard(
    paths: Sequence[Path],
    shared_only: bool = False,
    on_event: OnStatus = ignore_events,
    skip_broken: bool = False,
) -> Leaderboard:
    """Check each bundle's seal, and rank its results. One that is named twice counts once.

    With `skip_broken`, a file that cannot be read is left out with a note.
    """
    if not paths:
        raise InputError("Name at least one bundle.")
    found: dict[tuple[str | None, str, str], Entry] = {}
    notes: list[str] = []
    for number, path in enumerate(paths):
        on_event(Progress("Reading bundles", number, len(paths)))
        try:
            entries = list(_results_in(path, on_event))
        except (BundleError, CheckFailed, InputError) as error:
            if not skip_broken:
                raise
            notes.append(f"{path} is left out. {error}")
            continue
        if study := study_of(path):
            entries += _unscored_in(study, path, entries[0].bundle_id)
            notes += study_notes(study)
        for entry in entries:
            found.setdefault((entry.bundle_id, entry.suite, entry.model), entry)
    board = build_leaderboard(_named_apart(list(found.values())), shared_only)
    return replace(board, notes=list(dict.fromkeys(notes)))


def _results_in(path: Path, on_event: OnStatus) -> Iterator[Entry]:
    with open_parts(path) as parts:
        # A study lists its suites in an order of its own.
        in_order = sorted(parts.items(), key=lambda each: "" if each[1].model else each[0])
        for number, (part, payload) in enumerate(in_order):
            if len(parts) > 1:
                on_event(Progress(f"Reading {path.name}", number, len(parts)))
            name = part_name(split_name(path)[0], part) if part else path
            result = result_in(payload, name)
            model, summary = payload.model or result.provenance.model.label, result.summary
            yield Entry(model, summary.cases.suite, summary.status, result, None, payload.id, name)


def _unscored_in(study: StudyRecord, path: Path, bundle_id: str | None) -> list[Entry]:
    return [
        Entry(each.model, each.suite, each.status, None, each.reason, bundle_id, path)
        for each in study.unscored
    ]


def study_notes(study: StudyRecord) -> Iterator[str]:
    """Say who a study's finalists are, and how a regrade moved its ranking."""
    if study.rule:
        yield f"Finalists ({study.rule.shown}): {', '.join(study.finalists) or 'none'}."
    if study.parent:
        moved = [move for move in study.moves if move.rank != move.rank_before]
        each = (f"{m.model} from {m.rank_before} to {m.rank} on {m.suite}" for m in moved)
        yield f"A regrade of {study.parent[:19]}. Ranks that moved: {'; '.join(each) or 'none'}."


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
