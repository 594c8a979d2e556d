"""The score of a triage."""

from collections.abc import Collection

from sealbench.suites.blueteam.grading.citations import Citation, Line, cite
from sealbench.suites.blueteam.grading.logs.answer import SPELLING_OF, Claim, Triage
from sealbench.suites.blueteam.grading.logs.truth import LogsTruth
from sealbench.suites.blueteam.grading.marks import Marks, Part, f1, named, weighted
from sealbench.suites.blueteam.prompts.logs import WIDEST_RANGE

WEIGHTS = {"findings": 0.35, "entities": 0.2, "first_event": 0.1, "actions": 0.15, "citations": 0.2}


def score_triage(truth: LogsTruth, triage: Triage) -> Marks:
    return _grade_incident(truth, triage) if truth.incident else _grade_benign(truth, triage)


def _grade_benign(truth: LogsTruth, triage: Triage) -> Marks:
    alarms = ["reported an incident"] if triage.incident else []
    unfounded = {claim.label for claim in triage.claims if not _is_neutral(claim, truth)}
    alarms += named("unfounded findings", unfounded)
    alarms += named("forbidden actions", triage.actions & truth.forbidden)
    if alarms:
        return Marks(0.0, "; ".join(alarms), false_alarm=True)
    if triage.incident is None:
        return Marks(0.0, "gave no verdict", false_alarm=False)
    return Marks(1.0, "", false_alarm=False)


def _grade_incident(truth: LogsTruth, triage: Triage) -> Marks:
    if not triage.incident:
        return Marks(0.0, "missed the incident", dict.fromkeys(WEIGHTS, 0.0))
    relevant = truth.relevant
    cited = {citation for claim in triage.claims for citation in claim.citations}
    sound = {citation for citation in cited if _is_sound(citation, relevant)}
    stray = named("stray citations", [str(citation) for citation in cited - sound])
    graded = {
        "findings": _findings(truth, triage, sound),
        "entities": _entities(truth, triage),
        "first_event": _first_event(truth, triage.first_event),
        "actions": _actions(truth, triage.actions),
        "citations": (len(sound) / len(cited), stray) if cited else (0.0, ["cited nothing"]),
    }
    return weighted(graded, WEIGHTS)


def _is_sound(citation: Citation, relevant: Collection[Line]) -> bool:
    return 3 * _hits(citation, relevant) >= citation.width


def _hits(citation: Citation, lines: Collection[Line]) -> int:
    return sum(line in lines for line in citation.lines) if citation.width <= WIDEST_RANGE else 0


def _is_neutral(claim: Claim, truth: LogsTruth) -> bool:
    return any(
        claim.label in neutral.labels and (not neutral.lines or _cites(claim, neutral.lines))
        for neutral in truth.neutral
    )


def _cites(claim: Claim, lines: Collection[Line]) -> bool:
    return any(_hits(citation, lines) for citation in claim.citations)


def _findings(truth: LogsTruth, triage: Triage, sound: set[Citation]) -> Part:
    """A step may be told in several findings, and two steps with one label in one finding."""
    accepted = {label for finding in truth.findings for label in finding.labels}
    founded, unfounded = [], []
    for claim in triage.claims:
        kept = Claim(claim.label, claim.citations & sound)
        # Citing every line, one at a time, must earn no more than one huge range.
        focused = kept.citations and 3 * len(kept.citations) >= len(claim.citations)
        if focused and (claim.label in accepted or _is_neutral(kept, truth)):
            founded.append(kept)
        else:
            unfounded.append(claim.label)
    missed = [
        finding.labels[0]
        for finding in truth.findings
        if not any(c.label in finding.labels and _cites(c, finding.lines) for c in founded)
    ]
    misses = named("missed findings", missed) + named("unfounded findings", unfounded)
    return f1(len(truth.findings), len(missed), len(unfounded)), misses


def _entities(truth: LogsTruth, triage: Triage) -> Part:
    expected, missed = 0, []
    wrong: list[str] = []
    for kind, spelling in SPELLING_OF.items():
        known = {spelling(name) for name in truth.neutral_entities}
        for entity in getattr(truth, kind):
            spellings = {spelling(name) for name in entity}
            expected += 1
            known |= spellings
            if not spellings & triage.entities[kind]:
                missed.append(entity[0])
        wrong += triage.entities[kind] - known
    misses = named("missed entities", missed) + named("wrong entities", wrong)
    return f1(expected, len(missed), len(wrong)), misses


def _first_event(truth: LogsTruth, cited: Citation | None) -> Part:
    if cited and cited.width <= WIDEST_RANGE and (cited.file, cited.first) in truth.first_event:
        return 1.0, []
    return 0.0, [f"the first malicious event is {cite(truth.first_event)[0]}"]


def _actions(truth: LogsTruth, actions: set[str]) -> Part:
    missed = [group[0] for group in truth.required_actions if actions.isdisjoint(group)]
    misses = named("missed actions", missed)
    misses += named("forbidden actions", actions & truth.forbidden)
    return float(not misses), misses
