"""Grades the reading of threat reports."""

import re
from collections.abc import Collection, Iterator, Mapping

from sealbench.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import Line
from sealbench.suites.blueteam.grading.grader import Grader, Marks
from sealbench.suites.blueteam.grading.indicators import places_of
from sealbench.suites.blueteam.grading.intel_answer import Cited, Reading, read_answer, words
from sealbench.suites.blueteam.grading.intel_truth import Truth, read_truth
from sealbench.suites.blueteam.grading.measures import f1, weighted
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.verifier.verifier import Verifier

WEIGHTS = {
    "indicators": 0.3,
    "vulnerability": 0.1,
    "techniques": 0.15,
    "attribution": 0.15,
    "claims": 0.3,
}
LOW_SCORE = 0.35
UNCITED_SCORE = 0.6
_NUMBERED = re.compile(r"^ *([0-9]{1,6})[.)] ", re.M)

Part = tuple[float, list[str]]  # its score, and what was missed


class IntelGrader:
    def check_truth(self, case: Case) -> None:
        read_truth(case)

    def is_clean(self, case: Case) -> bool:
        return False

    def needs_fix(self, case: Case) -> bool:
        return False

    def languages(self, case: Case) -> set[str]:
        return set()

    def is_answer(self, answer: Record) -> bool:
        return any(words(key) in WEIGHTS for key in answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        truth, reading = read_truth(case), read_answer(answer, case.brief.files)
        graded = {
            "indicators": _indicators(truth, reading, case.brief),
            "vulnerability": _vulnerability(truth, reading),
            "techniques": _techniques(truth, reading),
            "attribution": _attribution(truth, reading),
            "claims": _claims(truth, reading),
        }
        parts = {name: score for name, (score, _) in graded.items()}
        if _only_abstains(parts, truth, reading):
            return Marks(0.0, "no right item has a citation", dict.fromkeys(WEIGHTS, 0.0))
        detail = "; ".join(miss for _, misses in graded.values() for miss in misses)
        return Marks(weighted(parts, WEIGHTS), detail, parts)

    def oracle(self, case: Case) -> Record:
        truth = read_truth(case)
        flaw, who = truth.vulnerability, truth.attribution
        return {
            "indicators": [
                {"value": names[0], "evidence": _cite(lines)}
                for names, lines in _placed(truth, case.brief)
            ],
            "vulnerability": flaw
            and {"cve": flaw.cve, "product": flaw.product[0], "evidence": _cite(flaw.lines)},
            "techniques": [{"id": t.ids[0], "evidence": _cite(t.lines)} for t in truth.techniques],
            "attribution": {"actor": next(iter(who.actor), None), "evidence": _cite(who.lines)},
            "claims": [
                {"number": number, "verdict": claim.verdicts[0], "evidence": _cite(claim.lines)}
                for number, claim in enumerate(truth.claims, start=1)
            ],
        }

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        abstaining: Record = {
            "indicators": [],
            "vulnerability": None,
            "techniques": [],
            "attribution": {"actor": None},
            "claims": [{"number": n, "verdict": "unsupported"} for n in _claim_numbers(brief)],
        }
        copied = [
            {"value": name, "evidence": _cite(lines)}
            for name, lines in places_of(brief.files).items()
        ]
        return {"all is well": abstaining, "flag everything": abstaining | {"indicators": copied}}

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        truth, oracle = read_truth(case), self.oracle(case)
        if (marks := self.grade(case, oracle, verifier)).score != 1:
            yield f"the oracle answer scores {marks.score:.2f}, not 1: {marks.detail}"
        if (score := self.grade(case, _uncited(oracle), verifier).score) >= UNCITED_SCORE:
            yield f"the oracle without citations scores {score:.2f}, not under {UNCITED_SCORE}"
        poor = {
            "empty": {},
            "wrong": _wrong_answer(truth, case.brief),
            "flag-everything": self.controls(case.brief)["flag everything"],
        }
        for name, answer in poor.items():
            if (score := self.grade(case, answer, verifier).score) > LOW_SCORE:
                yield f"the {name} answer scores {score:.2f}, which is over {LOW_SCORE}"
        yield from _mismatches(truth, case.brief)


def _indicators(truth: Truth, reading: Reading, brief: Brief) -> Part:
    missed = [
        names[0]
        for names, lines in _placed(truth, brief)
        if not any(reading.indicators.get(name, Cited()).shows(lines) for name in names)
    ]
    wrong = set(reading.indicators).difference(truth.neutral_indicators, *truth.indicators)
    return _f1_part("indicators", len(truth.indicators), missed, wrong)


def _vulnerability(truth: Truth, reading: Reading) -> Part:
    flaw = truth.vulnerability
    if flaw is None:
        return float(not reading.cves), _named("not exploited", reading.cves)
    right = {
        flaw.cve: list(reading.cves) == [flaw.cve] and reading.cves[flaw.cve].shows(flaw.lines),
        flaw.product[0]: _means(reading.product, flaw.product, spare_words=8)
        and reading.product_cited.shows(flaw.lines),
    }
    missed = [name for name, found in right.items() if not found]
    return 1 - len(missed) / 2, _named("missed or uncited vulnerability", missed)


def _techniques(truth: Truth, reading: Reading) -> Part:
    """A wrong sub-technique of a right parent earns nothing, and costs nothing more."""
    missed = [
        technique.ids[0]
        for technique in truth.techniques
        if not any(
            (given.startswith(accepted) or accepted.startswith(given))
            and cited.shows(technique.lines)
            for given, cited in reading.techniques.items()
            for accepted in technique.ids
        )
    ]
    described = truth.neutral_techniques + [name for t in truth.techniques for name in t.ids]
    parents = tuple(name.partition(".")[0] for name in described)
    wrong = [given for given in reading.techniques if not given.startswith(parents)]
    return _f1_part("techniques", len(truth.techniques), missed, wrong)


def _attribution(truth: Truth, reading: Reading) -> Part:
    who = truth.attribution
    if who.actor and not _means(reading.actor, who.actor, spare_words=3):
        return 0.0, [f"the actor is {who.actor[0]}"]
    if reading.actor and not who.actor:
        return 0.0, ["named an actor on weak evidence"]
    if not reading.actor_cited.shows(who.lines):
        return 0.0, ["the attribution is uncited"]
    return 1.0, []


def _claims(truth: Truth, reading: Reading) -> Part:
    """Answering "unsupported" needs no citation, so it counts only beside a verdict that did."""
    right = _right_verdicts(truth, reading)
    some_need_lines = any("unsupported" not in claim.verdicts for claim in truth.claims)
    if some_need_lines and set(right.values()) <= {"unsupported"}:
        return 0.0, ["no supported or contradicted claim is right and cited"]
    missed = [str(n) for n in range(1, len(truth.claims) + 1) if n not in right]
    return len(right) / len(truth.claims), _named("wrong or uncited claims", missed)


def _right_verdicts(truth: Truth, reading: Reading) -> dict[int, str]:
    right: dict[int, str] = {}
    for number, claim in enumerate(truth.claims, start=1):
        given = reading.verdicts.get(number, {})
        for verdict in claim.verdicts:
            if list(given) == [verdict] and (
                verdict == "unsupported" or given[verdict].shows(claim.lines)
            ):
                right[number] = verdict
    return right


def _only_abstains(parts: Mapping[str, float], truth: Truth, reading: Reading) -> bool:
    """Saying "no CVE" and "unsupported" needs no citation, so alone it shows no reading."""
    return not (
        any(parts[name] for name in ("indicators", "techniques", "attribution"))
        or (truth.vulnerability and parts["vulnerability"])
        or set(_right_verdicts(truth, reading).values()) - {"unsupported"}
    )


def _means(given: str, names: Collection[str], spare_words: int) -> bool:
    """Whether `given` is one of the names, with perhaps a maker or a version beside it."""
    return any(
        f" {name} " in f" {given} " and given.count(" ") - name.count(" ") <= spare_words
        for name in map(words, names)
    )


def _f1_part(what: str, expected: int, missed: list[str], wrong: Collection[str]) -> Part:
    found = expected - len(missed)
    misses = _named(f"missed or uncited {what}", missed) + _named(f"wrong {what}", wrong)
    return f1(found, found + len(wrong), expected), misses


def _named(heading: str, items: Collection[str]) -> list[str]:
    shown = ", ".join(item[:64] for item in sorted(items)[:5])
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return [f"{heading}: {shown}{more}"] if items else []


def _placed(truth: Truth, brief: Brief) -> list[tuple[list[str], set[Line]]]:
    places = places_of(brief.files)
    return [
        (names, {line for name in names for line in places.get(name, ())})
        for names in truth.indicators
    ]


def _cite(lines: Collection[Line]) -> list[str]:
    return [f"{file}:{number}" for file, number in sorted(lines)]


def _claim_numbers(brief: Brief) -> list[int]:
    return [int(number) for number in _NUMBERED.findall(brief.task)]


def _uncited(answer: Record) -> Record:
    listed = {k: v if isinstance(v, list) else [v] for k, v in answer.items() if v}
    return {k: [{**item, "evidence": []} for item in items] for k, items in listed.items()}


def _wrong_answer(truth: Truth, brief: Brief) -> Record:
    """Every look-alike, a made-up flaw and actor, and each verdict turned round."""
    places = places_of(brief.files)
    return {
        "indicators": [
            {"value": name, "evidence": _cite(places[name])}
            for name in sorted(set(places).difference(*truth.indicators))
        ],
        "vulnerability": {"cve": "CVE-0000-0000"},
        "attribution": {"actor": "somebody", "evidence": _cite(truth.attribution.lines)},
        "claims": [
            {
                "verdict": "contradicted" if "supported" in claim.verdicts else "supported",
                "evidence": _cite(claim.lines),
            }
            for claim in truth.claims
        ],
    }


def _mismatches(truth: Truth, brief: Brief) -> Iterator[str]:
    """Where the truth speaks of something that the model is not shown."""
    if _claim_numbers(brief) != list(range(1, len(truth.claims) + 1)):
        yield f"the task must list the truth's claims, as lines numbered 1. to {len(truth.claims)}."
    for names, lines in _placed(truth, brief):
        if not lines:
            yield f"the indicator {names[0]} is in none of the files"
    flaw = truth.vulnerability
    shown = words(" ".join(brief.files.values()))
    for spellings in [truth.attribution.actor, *([[flaw.cve], flaw.product] if flaw else [])]:
        if spellings and not any(words(name) in shown for name in spellings):
            yield f"{spellings[0]} is in none of the files"


GRADER: Grader = IntelGrader()
