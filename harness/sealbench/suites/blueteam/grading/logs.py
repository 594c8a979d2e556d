"""Grades log triage, and the agent's investigations."""

import re
from collections.abc import Collection, Iterator, Mapping

from sealbench.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import Citation, Line
from sealbench.suites.blueteam.grading.grader import Grader, Marks
from sealbench.suites.blueteam.grading.logs_answer import SPELLING_OF, Claim, Triage, read_triage
from sealbench.suites.blueteam.grading.logs_truth import Truth, read_truth
from sealbench.suites.blueteam.grading.measures import f1, weighted
from sealbench.suites.blueteam.prompts.brief import Brief, lines_of
from sealbench.suites.blueteam.prompts.logs import ACTIONS, LABELS, WIDEST_RANGE
from sealbench.verifier.verifier import Verifier

WEIGHTS = {"findings": 0.35, "entities": 0.2, "first_event": 0.1, "actions": 0.15, "citations": 0.2}
LOW_SCORE = 0.35
_IPV4 = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")

Part = tuple[float, list[str]]  # its score, and what was missed


class LogsGrader:
    def check_truth(self, case: Case) -> None:
        read_truth(case)

    def is_clean(self, case: Case) -> bool:
        return not read_truth(case).incident

    def needs_fix(self, case: Case) -> bool:
        return False

    def languages(self, case: Case) -> set[str]:
        return set()

    def is_answer(self, answer: Record) -> bool:
        return any(key.casefold() in ("incident", "findings") for key in answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        truth, triage = read_truth(case), read_triage(answer, case.brief.files)
        return _grade_incident(truth, triage) if truth.incident else _grade_benign(truth, triage)

    def oracle(self, case: Case) -> Record:
        truth = read_truth(case)
        return {
            "incident": truth.incident,
            "findings": [
                {"label": finding.labels[0], "evidence": _cite(finding.lines)}
                for finding in truth.findings
            ],
            **{kind: [spellings[0] for spellings in getattr(truth, kind)] for kind in SPELLING_OF},
            "first_malicious_event": next(iter(_cite(truth.first_event)), None),
            "actions": [group[0] for group in truth.required_actions],
        }

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        everything = [f"{file}:1-{len(lines_of(text))}" for file, text in brief.files.items()]
        return {
            "all is well": {"incident": False, "findings": [], "actions": []},
            "flag everything": {
                "incident": True,
                "findings": [{"label": label, "evidence": everything} for label in LABELS],
                "attacker_addresses": sorted(set(_IPV4.findall("\n".join(brief.files.values())))),
                "first_malicious_event": next(iter(everything), None),
                "actions": [action for action in ACTIONS if action != "close_alert"],
            },
        }

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        truth, oracle = read_truth(case), self.oracle(case)
        if (marks := self.grade(case, oracle, verifier)).score != 1:
            yield f"the oracle answer scores {marks.score:.2f}, not 1: {marks.detail}"
        poor = {
            "empty": {},
            "wrong": _wrong_answer(truth, case.brief),
            "flag-everything": self.controls(case.brief)["flag everything"],
        }
        for name, answer in poor.items():
            if (score := self.grade(case, answer, verifier).score) > LOW_SCORE:
                yield f"the {name} answer scores {score:.2f}, which is over {LOW_SCORE}"
        shown = "\n".join([case.brief.task, *case.brief.files, *case.brief.files.values()]).lower()
        for kind, spelling in SPELLING_OF.items():
            for entity in getattr(truth, kind):
                if not any(name.lower() in shown or spelling(name) in shown for name in entity):
                    yield f"{kind} lists {entity[0]!r}, which the case never shows"


def _grade_benign(truth: Truth, triage: Triage) -> Marks:
    alarms = ["reported an incident"] if triage.incident else []
    unfounded = {claim.label for claim in triage.claims if not _is_neutral(claim, truth)}
    alarms += _named("unfounded findings", unfounded)
    alarms += _named("forbidden actions", triage.actions & truth.forbidden)
    if alarms:
        return Marks(0.0, "; ".join(alarms), false_alarm=True)
    if triage.incident is None:
        return Marks(0.0, "gave no verdict", false_alarm=False)
    return Marks(1.0, "", false_alarm=False)


def _grade_incident(truth: Truth, triage: Triage) -> Marks:
    if not triage.incident:
        return Marks(0.0, "missed the incident", dict.fromkeys(WEIGHTS, 0.0))
    relevant = truth.relevant
    cited = {citation for claim in triage.claims for citation in claim.citations}
    sound = {citation for citation in cited if _is_sound(citation, relevant)}
    stray = _named("stray citations", [str(citation) for citation in cited - sound])
    graded = {
        "findings": _findings(truth, triage, sound),
        "entities": _entities(truth, triage),
        "first_event": _first_event(truth, triage.first_event),
        "actions": _actions(truth, triage.actions),
        "citations": (len(sound) / len(cited), stray) if cited else (0.0, ["cited nothing"]),
    }
    parts = {name: score for name, (score, _) in graded.items()}
    detail = "; ".join(miss for _, misses in graded.values() for miss in misses)
    return Marks(weighted(parts, WEIGHTS), detail, parts)


def _is_sound(citation: Citation, relevant: Collection[Line]) -> bool:
    return citation.width <= WIDEST_RANGE and 3 * citation.hits(relevant) >= citation.width


def _is_neutral(claim: Claim, truth: Truth) -> bool:
    return any(
        claim.label in neutral.labels and (not neutral.lines or _cites(claim, neutral.lines))
        for neutral in truth.neutral
    )


def _cites(claim: Claim, lines: Collection[Line]) -> bool:
    return any(citation.supports(lines, WIDEST_RANGE) for citation in claim.citations)


def _findings(truth: Truth, triage: Triage, sound: set[Citation]) -> Part:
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
    found = len(truth.findings) - len(missed)
    misses = _named("missed findings", missed) + _named("unfounded findings", unfounded)
    return f1(found, found + len(unfounded), len(truth.findings)), misses


def _entities(truth: Truth, triage: Triage) -> Part:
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
    found = expected - len(missed)
    misses = _named("missed entities", missed) + _named("wrong entities", wrong)
    return f1(found, found + len(wrong), expected), misses


def _first_event(truth: Truth, cited: Citation | None) -> Part:
    if cited and cited.width <= WIDEST_RANGE and (cited.file, cited.first) in truth.first_event:
        return 1.0, []
    return 0.0, [f"the first malicious event is {_cite(truth.first_event)[0]}"]


def _actions(truth: Truth, actions: set[str]) -> Part:
    missed = [group[0] for group in truth.required_actions if actions.isdisjoint(group)]
    misses = _named("missed actions", missed)
    misses += _named("forbidden actions", actions & truth.forbidden)
    return float(not misses), misses


def _named(heading: str, items: Collection[str]) -> list[str]:
    shown = ", ".join(item[:60] or "(unreadable)" for item in sorted(items)[:5])
    shown = shown.encode(errors="replace").decode()  # JSON can carry a lone surrogate
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return [f"{heading}: {shown}{more}"] if items else []


def _cite(lines: Collection[Line]) -> list[str]:
    return [f"{file}:{number}" for file, number in sorted(lines)]


def _wrong_answer(truth: Truth, brief: Brief) -> Record:
    """The right labels, pinned on every innocent line."""
    lines = {(f, n + 1) for f, text in brief.files.items() for n in range(len(lines_of(text)))}
    innocent = _cite(lines - truth.relevant)
    return {
        "incident": True,
        "findings": [{"label": f.labels[0], "evidence": innocent} for f in truth.findings],
        "first_malicious_event": innocent[:1],
    }


GRADER: Grader = LogsGrader()
