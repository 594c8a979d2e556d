"""The score of a triage."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from sealbench.suites.blueteam.grading.citations import Citation, Line, cite
from sealbench.suites.blueteam.grading.logs.answer import SPELLING_OF, Claim, Triage
from sealbench.suites.blueteam.grading.logs.truth import LogsTruth
from sealbench.suites.blueteam.grading.marks import (
    Marks,
    Part,
    f1_part,
    named,
    unreadable,
    unreadable_answer,
    weighted,
)

WEIGHTS = {"findings": 0.35, "entities": 0.2, "first_event": 0.1, "actions": 0.15, "citations": 0.2}
WIDEST_RANGE = 40  # a wider one is judged by its ends alone
MOST_LABELS = 3  # on the same lines, before those that prove no step cost points


def score_triage(truth: LogsTruth, triage: Triage) -> Marks:
    if truth.incident and triage.incident is None:
        return unreadable_answer("the verdict")
    return _grade_incident(truth, triage) if truth.incident else _grade_benign(truth, triage)


def _grade_benign(truth: LogsTruth, triage: Triage) -> Marks:
    alarms = ["reported an incident"] if triage.incident else []
    scored = [claim for claim in triage.claims if not _is_neutral(claim, truth)]
    alarms += named("unfounded findings", {claim.label for claim in scored if claim.label})
    alarms += named("forbidden actions", triage.actions & truth.forbidden)
    if alarms:
        return Marks(0.0, "; ".join(alarms), false_alarm=True)
    if scored or triage.incident is None:
        return unreadable_answer("a finding's label" if scored else "the verdict")
    return Marks(1.0, "", false_alarm=False)


def _grade_incident(truth: LogsTruth, triage: Triage) -> Marks:
    if not triage.incident:
        return Marks(0.0, "missed the incident", dict.fromkeys(WEIGHTS, 0.0), detected=False)
    relevant = truth.relevant
    shown = {c: _shown(c, relevant) for claim in triage.claims for c in claim.evidence.citations}
    findings, traced = _findings(truth, triage, shown)
    # One sure line and a standard list of actions would otherwise earn these two in full.
    graded = {
        "findings": findings,
        "entities": _entities(truth, triage),
        "first_event": _first_event(truth, triage),
        "actions": _actions(truth, triage).times(traced),
        "citations": _citations(triage, shown).times(replace(traced, notes=())),
    }
    return replace(weighted(graded, WEIGHTS), detected=True)


def _shown(citation: Citation, lines: Collection[Line]) -> set[Line]:
    """Those of `lines` that a citation points to. A range that is mostly others shows its ends."""
    inside = {*filter(lines.__contains__, citation.lines if citation.width <= WIDEST_RANGE else ())}
    if 2 * len(inside) >= citation.width:
        return inside
    ends = {(citation.file, citation.first), (citation.file, citation.last)}
    return ends if all(end in lines for end in ends) else set()


def _is_neutral(claim: Claim, truth: LogsTruth) -> bool:
    return any(
        not neutral.lines or any(_shown(c, neutral.lines) for c in claim.evidence.citations)
        for neutral in truth.neutral
        if claim.label in neutral.labels
    )


def _findings(
    truth: LogsTruth, triage: Triage, shown: dict[Citation, set[Line]]
) -> tuple[Part, Part]:
    """The findings' F1, and the share of the steps that they show.

    A step may be told in several findings, and two steps with one label in one finding.
    """
    accepted = {label for step in truth.findings for label in step.labels}
    founded: dict[Claim, set[Line]] = {}
    doubtful, unfounded = [], []
    for claim in triage.claims:
        sound = [shown[citation] for citation in claim.evidence.citations if shown[citation]]
        lines = set[Line]().union(*sound)
        # Citing every line, one at a time, must earn no more than one huge range.
        is_focused = 2 * len(sound) >= len(claim.evidence.citations)
        fits = claim.label in accepted or _is_neutral(claim, truth)
        if is_focused and lines and fits:
            founded[claim] = lines
        elif is_focused and (lines or claim.evidence.unreadable) and (fits or not claim.label):
            doubtful.append((claim.label, lines))
        else:
            unfounded.append(claim.label)
    proofs = [
        [c for c, lines in founded.items() if c.label in step.labels and lines & step.lines]
        for step in truth.findings
    ]
    unfounded += _sprayed(founded, {claim for claims in proofs for claim in claims})
    missed = [step for step, claims in zip(truth.findings, proofs, strict=True) if not claims]
    unread = [
        step.labels[0]
        for step in missed
        if "findings" in triage.unreadable
        or any(
            label in ("", *step.labels) and (not lines or lines & step.lines)
            for label, lines in doubtful
        )
    ]
    steps, labels = len(truth.findings), [step.labels[0] for step in missed]
    note = "actions and citations count only as far as the steps were found"
    traced = Part(1 - len(missed) / steps, [note], len(unread) / steps)
    return f1_part("findings", steps, labels, unfounded, unread), traced


def _sprayed(founded: dict[Claim, set[Line]], proving: set[Claim]) -> Iterator[str]:
    """The labels that prove no step, and only add to a pile of labels on the same lines."""
    labels = defaultdict(set)
    for claim, lines in founded.items():
        for line in lines:
            labels[line].add(claim.label)
    for claim, lines in founded.items():
        if claim not in proving and all(len(labels[line]) > MOST_LABELS for line in lines):
            yield claim.label


def _citations(triage: Triage, shown: dict[Citation, set[Line]]) -> Part:
    if not shown:
        is_lost = any(claim.evidence.unreadable for claim in triage.claims)
        is_lost |= "findings" in triage.unreadable
        return unreadable("the citations") if is_lost else Part(0, ["cited nothing"])
    stray = [str(citation) for citation, lines in shown.items() if not lines]
    return Part(1 - len(stray) / len(shown), named("stray citations", stray))


def _entities(truth: LogsTruth, triage: Triage) -> Part:
    expected, missed = 0, []
    unread: list[str] = []
    wrong: list[str] = []
    for kind, spelling in SPELLING_OF.items():
        known = {spelling(name) for name in truth.neutral_entities}
        for entity in getattr(truth, kind):
            spellings = {spelling(name) for name in entity}
            expected += 1
            known |= spellings
            if not spellings & triage.entities[kind]:
                missed.append(entity[0])
                unread += entity[:1] if kind in triage.unreadable else []
        wrong += triage.entities[kind] - known
    return f1_part("entities", expected, missed, wrong, unread)


def _first_event(truth: LogsTruth, triage: Triage) -> Part:
    cited = triage.first_event
    if cited and cited.width <= WIDEST_RANGE and (cited.file, cited.first) in truth.first_event:
        return Part(1)
    if "first_malicious_event" in triage.unreadable:
        return unreadable("the first malicious event")
    return Part(0, [f"the first malicious event is {cite(truth.first_event)[0]}"])


def _actions(truth: LogsTruth, triage: Triage) -> Part:
    given, required = triage.actions, truth.required_actions
    missed = [group[0] for group in required if given.isdisjoint(group)]
    forbidden = named("forbidden actions", given & truth.forbidden)
    needless = given - truth.called_for - truth.forbidden
    notes = named("needless actions", needless)
    share = len(required) / (len(required) + len(needless))
    if missed and not forbidden and "actions" in triage.unreadable:
        return Part(0, ["could not read an action", *notes], unread=share)
    misses = named("missed actions", missed) + forbidden
    return Part(0 if misses else share, misses + notes)
