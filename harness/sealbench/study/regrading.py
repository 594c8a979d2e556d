"""Scores every part of a study or of a run of several suites again, into one new bundle."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sealbench.base.errors import InputError
from sealbench.base.text import quote
from sealbench.bundle.collection import folder_of, model_and_suite, open_parts, part_name, study_of
from sealbench.bundle.consistency import read_result
from sealbench.bundle.write import check_outside, write_collection
from sealbench.leaderboard.board import build_leaderboard
from sealbench.leaderboard.reading import read_leaderboard
from sealbench.records.events import ModelBegan, MultiSuiteResult, RunResult
from sealbench.records.folder import JUDGED, STATS, bundle_path, check_unused, locked
from sealbench.records.leaderboard import Row
from sealbench.records.study import Move, StudyRecord
from sealbench.run.config import RunConfig
from sealbench.run.control import Context
from sealbench.run.rescoring import Stored, score_into, stored_in
from sealbench.run.revising import AskedCases, Changes, no_such_case
from sealbench.study.checking import leaderboard_of
from sealbench.study.finalists import with_finalists
from sealbench.study.models import part_result
from sealbench.study.result import StudyResult


def regrade_parts(
    path: Path, config: RunConfig, context: Context
) -> StudyResult | MultiSuiteResult:
    """All parts take the same changes, or none is sealed: a ranking has one grader."""
    folder = context.host.folder
    check_outside([path], folder)
    check_unused(folder)
    parent, stored = _revised_parts(path, config)
    study = study_of(path, parent)
    before = read_leaderboard([path]).rows if study else []
    with locked(folder), TemporaryDirectory(dir=folder) as scratch:
        check_unused(folder)
        results = _score_each(path, stored, config, context, Path(scratch))
        bundles = {part: each.bundle for part, each in results.items() if each.bundle}
        whole = all(each.status == "complete" for each in results.values())
        if len(bundles) < len(stored):
            return _cut_short(folder, study, results)
        if study:
            after = {part: read_result(file)[0] for part, file in bundles.items()}
            study = _regraded(study, parent, before, leaderboard_of(study, after, path, None).rows)
            whole = whole and all(each.status != "blocked" for each in study.unscored)
        target = bundle_path(folder, whole)
        bundle_id = write_collection(target, bundles, study)
    if study:
        board = leaderboard_of(study, after, target, bundle_id)
        return StudyResult(folder, "complete", study, board, (), target, bundle_id)
    parts = {
        part: replace(each, run_dir=folder, bundle=part_name(target, part), bundle_id=bundle_id)
        for part, each in results.items()
    }
    return MultiSuiteResult(folder, parts, target, bundle_id)


def _revised_parts(path: Path, config: RunConfig) -> tuple[str, dict[str, Stored]]:
    """Read every part, and so refuse bad input before any is scored."""
    if config.model:
        raise InputError(f"--model is for a responses file. Name one result as {path}#MODEL:SUITE.")
    with open_parts(path) as parts:
        stored = {part: stored_in(each, path, config.method) for part, each in parts.items()}
        parent = next(iter(parts.values())).id
    by_suite = {model_and_suite(part)[1]: each.asked for part, each in stored.items()}
    suites = [asked.cases.suite for asked in by_suite.values()]
    if config.judge and not any(suite.roles for suite in suites):
        raise InputError("None of its suites has a judge. Leave out --judge.")
    # An option that no suite has goes to all, so that they say so.
    offered = {name for suite in suites for name in suite.offers}
    changes = _changes_by_suite(path, config, by_suite)
    for part, each in stored.items():
        suite = each.transcripts.cases.suite
        options = {k: v for k, v in config.options.items() if k in suite.offers or k not in offered}
        stored[part] = each.changed(changes[suite.name], options)
    return parent, stored


def _changes_by_suite(
    path: Path, config: RunConfig, by_suite: Mapping[str, AskedCases]
) -> dict[str, Changes]:
    """Find the suite that each change is meant for, among those that --suite names."""
    changes, named = Changes.of(config), [*map(str, config.suite)]
    if absent := set(named) - by_suite.keys():
        raise InputError(f"{path} does not hold the suite {quote(min(absent))}.")
    among = {name: by_suite[name] for name in named or by_suite}
    excluded: dict[str, dict[str, str]] = {name: {} for name in by_suite}
    for case, reason in changes.excluded.items():
        if not (holders := [name for name, asked in among.items() if asked.named(case)]):
            raise no_such_case(case, [*among.values()])
        excluded[_only(holders, f"a case {quote(case)}")][case] = reason
    corrected = None
    if prompts := changes.prompts:
        holders = [name for name, asked in among.items() if asked.is_corrected_in(prompts)]
        corrected = _only(holders or [*among], f"the cases that {prompts} corrects")
    return {
        name: replace(changes, prompts=prompts if name == corrected else None, excluded=own)
        for name, own in excluded.items()
    }


def _only(suites: Sequence[str], what: str) -> str:
    if len(suites) > 1:
        raise InputError(f"Say with --suite which of these has {what}: {', '.join(suites)}.")
    return suites[0]


def _score_each(
    path: Path, stored: Mapping[str, Stored], config: RunConfig, context: Context, scratch: Path
) -> dict[str, RunResult]:
    """Score the parts, up to the first that stops. Only a judge's journal stays in the folder."""
    results, judges = {}, config.judges()
    for number, (part, each) in enumerate(stored.items(), start=1):
        context.on_event(ModelBegan(part, "regrade", number, len(stored)))
        place = context.host.folder / folder_of(part)
        result = results[part] = score_into(place, path, each, judges, context, keep_server=True)
        if not result.bundle:
            break
        results[part] = replace(result, bundle=result.bundle.replace(scratch / f"{number}.zip"))
        for name in (JUDGED, STATS, ".lock"):
            (place / name).unlink(missing_ok=True)
        with suppress(OSError):  # unless a judge has written there
            os.removedirs(place)
    return results


def _cut_short(
    folder: Path, study: StudyRecord | None, results: Mapping[str, RunResult]
) -> StudyResult | MultiSuiteResult:
    *_, (part, last) = results.items()
    if study is None:
        return MultiSuiteResult(folder, {part: replace(last, run_dir=folder)})
    stopped = [part_result(model_and_suite(part)[0] or "", last)] * (last.status == "blocked")
    return StudyResult(folder, last.status, study, build_leaderboard([]), stopped)


def _regraded(
    study: StudyRecord, parent: str, before: Sequence[Row], rows: Sequence[Row]
) -> StudyRecord:
    earlier = {(row.model, row.suite): row for row in before}
    moves = [
        Move(
            model=row.model,
            suite=row.suite,
            score_before=was.earned.score,
            score=row.earned.score,
            rank_before=was.rank,
            rank=row.rank,
        )
        for row in rows
        if (was := earlier[row.model, row.suite]).earned and was.rank and row.earned and row.rank
    ]
    return with_finalists(study, rows).but(parent=parent, moves=moves)
