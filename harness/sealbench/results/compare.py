"""Paired comparison of bundles on the same cases, or a refusal that says what differs."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from sealbench.errors import CheckFailed, InputError
from sealbench.results.collection import parts_of
from sealbench.results.consistency import read_result
from sealbench.results.deviations import FORCED_ZERO
from sealbench.results.earned import Earned, credit_by_case
from sealbench.results.facts import differing_conditions
from sealbench.results.files import Result
from sealbench.results.methods import Method
from sealbench.results.provenance import RoleFacts, is_same_model
from sealbench.statistics import Interval, bootstrap_interval, sign_test
from sealbench.suites.grade import Figure
from sealbench.text import count_of

MAX_BUNDLES = 26
SIGNIFICANT = 0.05

CaseKey = tuple[str, int]  # a case's digest, and which of its copies this is


class Repeats(BaseModel, frozen=True):
    scores: list[float]  # the earned score of each pass
    cases_changed: int


class Entrant(BaseModel, frozen=True):
    name: str
    path: str
    bundle_id: str
    model: str
    methodology: Method
    mean: float
    floor: float
    ceiling: float
    earned: Earned | None
    figures: list[Figure]
    repeats: Repeats | None


class Flip(BaseModel, frozen=True):
    case: int  # as the first bundle of the comparison numbers it
    first: float
    second: float


class Pair(BaseModel, frozen=True):
    """On the earned score: first less second."""

    first: str
    second: str
    cases: int
    difference: float
    interval: Interval
    wins: int
    losses: int
    ties: int
    p_value: float
    flipped: list[Flip]
    verdict: str


class Comparison(BaseModel, frozen=True):
    bundles: list[Entrant]
    pairs: list[Pair]
    conditions: dict[str, list[str]]  # those that differ, with each bundle's value
    notes: list[str]
    scoring: str  # whose method the means are by

    @property
    def figures(self) -> dict[str, list[str]]:
        shown = [{figure.name: figure.shown for figure in each.figures} for each in self.bundles]
        names = dict.fromkeys(name for figures in shown for name in figures)
        return {name: [figures.get(name, "none") for figures in shown] for name in names}


@dataclass(frozen=True)
class _Side:
    name: str
    path: Path
    bundle_id: str
    result: Result
    cases: dict[CaseKey, int]
    building: set[CaseKey]
    credit: dict[CaseKey, float]


def compare_suites(paths: Sequence[Path]) -> dict[str, Comparison]:
    """For bundles of several suites, each that they share. For any others, one under ""."""
    parts = [parts_of(path) for path in paths[:MAX_BUNDLES]]
    if len(paths) > MAX_BUNDLES or not (parts and all(parts)):
        return {"": compare(paths)}
    shared = [suite for suite in parts[0] if all(suite in others for others in parts)]
    if not shared:
        raise CheckFailed("These bundles have no suite in common.")
    return {suite: compare([each[suite] for each in parts]) for suite in shared}


def compare(paths: Sequence[Path]) -> Comparison:
    if not 2 <= len(paths) <= MAX_BUNDLES:
        raise InputError(f"Name 2 to {MAX_BUNDLES} bundles to compare.")
    sides = [_side(chr(ord("A") + number), path) for number, path in enumerate(paths)]
    if refusals := [reason for other in sides[1:] for reason in _refusals(sides[0], other)]:
        raise CheckFailed("\n".join(["These bundles may not be compared:", *refusals]))
    shared = [key for key in sides[0].credit if all(key in side.credit for side in sides)]
    if not shared:
        raise CheckFailed("No case here tells models apart. `sealbench audit` shows why.")
    return Comparison(
        bundles=[_entrant(side) for side in sides],
        pairs=[_pair(a, b, shared, sides[0].cases) for a, b in combinations(sides, 2)],
        conditions=differing_conditions([side.result.provenance for side in sides]),
        notes=_notes(sides, len(shared)),
        scoring=sides[0].result.summary.scoring,
    )


def _side(name: str, path: Path) -> _Side:
    result, bundle_id = read_result(path)
    scorecard = result.scorecard
    if not scorecard.baselines:
        raise CheckFailed(
            f"{path} has pending cases, so no score. Resume the run that it came from."
        )
    if len(scorecard.by_model) > 1:
        raise CheckFailed(
            f"{path} holds several models. Make a bundle of each: "
            f"sealbench score {path} --model LABEL --out DIR"
        )
    copies: Counter[str] = Counter()
    cases, building = {}, set()
    for case, record in {r.slot.case: r.slot.record for r in scorecard.results}.items():
        identity = json.dumps(scorecard.cases.suite.identity(scorecard.cases.records[record]))
        digest = hashlib.sha256(identity.encode()).hexdigest()
        cases[digest, copies[digest]] = case
        if scorecard.baselines[record].builds:
            building.add((digest, copies[digest]))
        copies[digest] += 1
    credit = credit_by_case(scorecard.results, scorecard.baselines)
    by_key = {key: credit[case] for key, case in cases.items() if case in credit}
    return _Side(name, path, bundle_id, result, cases, building, by_key)


def _refusals(a: _Side, b: _Side) -> list[str]:
    ours, theirs = a.result.provenance.harness, b.result.provenance.harness
    both = f"- {a.path} and {b.path}"
    again = "Score both again here: sealbench score BUNDLE --method {} --out DIR"
    suites = [side.result.scorecard.cases.suite for side in (a, b)]
    if type(suites[0]) is not type(suites[1]):
        return [f"{both} are of different suites: {suites[0].name} and {suites[1].name}."]
    if a.cases.keys() != b.cases.keys():
        common = len(a.cases.keys() & b.cases.keys())
        return [
            f"{both} have different cases: {len(a.cases)} and {len(b.cases)}, with {common} in "
            f"common. Run the second model on the first one's: sealbench run --prompts {a.path}"
        ]
    refusals = []
    for name, offer in suites[0].offers.items():
        if suites[0].option(name) != suites[1].option(name) and not offer.only_figures:
            return [f"{both} were asked differently. Run both with the same --option {name}."]
    if len({side.result.provenance.cases.attachments_sha256 for side in (a, b)} - {None}) > 1:
        return [f"{both} had different reports or images. Run both with --prompts {a.path}"]
    for role in suites[0].roles:
        if not _same_player(*(side.result.provenance.roles.get(role) for side in (a, b))):
            fix = "Run both with the same --victim."
            if role != "victim":
                fix = "Have one judge both: sealbench score BUNDLE --judge PROFILE --out DIR"
            return [f"{both} had different models as the {role}. {fix}"]
    formats = {r.response_format for side in (a, b) if (r := side.result.provenance.request)}
    if len(formats) > 1:
        return [f"{both} were asked differently. Run both with the same --response-format."]
    versions = [(facts.grader_version, facts.controls_version) for facts in (ours, theirs)]
    if versions[0] != versions[1]:
        refusals.append(f"{both} have different grader versions. {again.format(ours.method)}")
    kinds = [
        {d.kind for d in facts.deviations if d.label != "pristine"} for facts in (ours, theirs)
    ]
    odd = kinds[0] ^ kinds[1]
    only_forced_zeros = kinds[0] | kinds[1] <= {FORCED_ZERO}
    if odd - {FORCED_ZERO} or (ours.methodology != theirs.methodology and not only_forced_zeros):
        labels = f"are labelled {ours.methodology} and {theirs.methodology}"
        cause = ", ".join(sorted(kind.replace("_", " ") for kind in odd))
        fix = again.format("patched" if ours.method == theirs.method else "pristine")
        if "changed_request" in odd:
            fix = "Run both with the same --response-format."
        refusals.append(f"{both} {labels}, and differ in: {cause}. {fix}")
    elif a.building != b.building:
        refusals.append(
            f"{both} differ in which cases build ({len(a.building)} and {len(b.building)}), "
            f"as under two compilers. {again.format(ours.method)}"
        )
    return refusals


def _same_player(a: RoleFacts | None, b: RoleFacts | None) -> bool:
    if a is None or b is None:  # a responses file does not say who its victim was
        return True
    if (known := is_same_model((a.model, a.server), (b.model, b.server))) is not None:
        return known
    return (a.model.label, a.model.served_as) == (b.model.label, b.model.served_as)


def _entrant(side: _Side) -> Entrant:
    summary = side.result.summary
    return Entrant(
        name=side.name,
        path=side.path.name,
        bundle_id=side.bundle_id,
        model=side.result.provenance.model.label,
        repeats=_repeats(side.result),
        **{
            field: getattr(summary, field)
            for field in ("methodology", "mean", "floor", "ceiling", "earned", "figures")
        },
    )


def _repeats(result: Result) -> Repeats | None:
    scorecard, passes = result.scorecard, defaultdict(list)
    assert scorecard.baselines
    for case in scorecard.results:
        if scorecard.baselines[case.slot.record].telling:
            passes[case.slot.epoch].append(case.credit)
    if len(passes) < 2:
        return None
    by_case = defaultdict(set)
    for case in scorecard.results:
        by_case[case.slot.case].add(case.credit)
    return Repeats(
        scores=[fmean(solved) for _, solved in sorted(passes.items())],
        cases_changed=sum(len(credits) > 1 for credits in by_case.values()),
    )


def _pair(a: _Side, b: _Side, shared: list[CaseKey], numbers: dict[CaseKey, int]) -> Pair:
    differences = [round(a.credit[key] - b.credit[key], 9) for key in shared]
    wins, losses = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    p_value = sign_test(wins, losses)
    # With several passes, many small wins can weigh less than a few large losses.
    if p_value < SIGNIFICANT and (wins - losses) * sum(differences) > 0:
        ahead, behind = (a, b) if wins > losses else (b, a)
        verdict = f"{ahead.name} is better than {behind.name} on these cases"
    else:
        verdict = f"These cases do not tell {a.name} and {b.name} apart"
    tally = f"{a.name} won {wins}, lost {losses} and tied {len(shared) - wins - losses}"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return Pair(
        first=a.name,
        second=b.name,
        cases=len(shared),
        difference=fmean(differences),
        interval=bootstrap_interval(differences, -1, 1),
        wins=wins,
        losses=losses,
        ties=len(shared) - wins - losses,
        p_value=p_value,
        flipped=[
            Flip(case=numbers[key], first=a.credit[key], second=b.credit[key])
            for key, difference in zip(shared, differences, strict=True)
            if difference
        ],
        verdict=f"{verdict}: {tally} (sign test, {shown}).",
    )


def _notes(sides: Sequence[_Side], shared: int) -> list[str]:
    notes = []
    for side in sides:
        for deviation in side.result.provenance.harness.deviations:
            if deviation.kind == FORCED_ZERO:
                zeros = count_of(len(deviation.cases), "case")
                notes.append(
                    f"{side.name} has a forced zero in {zeros}, where upstream gives no score."
                )
        for role, name in side.result.summary.roles.items():
            if name.is_tested_model:
                notes.append(f"{side.name} is its own {role}.")
        if unjudged := side.result.summary.counts.get("unjudged"):
            cases = count_of(unjudged, "case")
            notes.append(f"{side.name} has {cases} without a verdict, and so without credit.")
        if side.result.summary.forced:
            notes.append(f"{side.name} was forced past a gate, so its measurement may be broken.")
        if side.result.provenance.request is None:
            notes.append(f"{side.name} scores a responses file, whose provenance is unknown.")
    if any(len(side.credit) != shared for side in sides):
        notes.append(f"Controls solved other cases in each bundle; {shared} count in all of them.")
    if len(sides) > 2:
        notes.append(
            "Each pair is tested on its own; among many, one may look significant by chance."
        )
    return notes
