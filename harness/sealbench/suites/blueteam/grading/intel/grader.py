"""The reference answers of a threat report, and the proof that its case is sound."""

import re
from collections.abc import Iterator, Mapping

from sealbench.base.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import cite
from sealbench.suites.blueteam.grading.grader import Grader
from sealbench.suites.blueteam.grading.intel.answer import is_reading, read_answer, words
from sealbench.suites.blueteam.grading.intel.indicators import places_of
from sealbench.suites.blueteam.grading.intel.scoring import score_reading
from sealbench.suites.blueteam.grading.intel.truth import IntelTruth
from sealbench.suites.blueteam.grading.marks import Marks
from sealbench.suites.blueteam.grading.truth_file import read_truth
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.verifier.verifier import Verifier

UNCITED_SCORE = 0.6
_NUMBERED = re.compile(r"^ *([0-9]{1,6})[.)] ", re.M)


class IntelGrader(Grader):
    def check_truth(self, case: Case) -> None:
        read_truth(IntelTruth, case)

    def is_answer(self, answer: Record) -> bool:
        return is_reading(answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        files = case.brief.files
        return score_reading(read_truth(IntelTruth, case), read_answer(answer, files), files)

    def oracle(self, case: Case) -> Record:
        truth = read_truth(IntelTruth, case)
        flaw, who = truth.vulnerability, truth.attribution
        return {
            "indicators": [
                {"value": names[0], "evidence": cite(lines)}
                for names, lines in truth.placed_indicators(case.brief.files)
            ],
            "vulnerability": flaw
            and {"cve": flaw.cve, "product": flaw.product[0], "evidence": cite(flaw.lines)},
            "techniques": [{"id": t.ids[0], "evidence": cite(t.lines)} for t in truth.techniques],
            "attribution": {"actor": next(iter(who.actor), None), "evidence": cite(who.lines)},
            "claims": [
                {"number": number, "verdict": claim.verdicts[0], "evidence": cite(claim.lines)}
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
            {"value": name, "evidence": cite(lines)}
            for name, lines in places_of(brief.files).items()
        ]
        return {"all is well": abstaining, "flag everything": abstaining | {"indicators": copied}}

    def prove(self, case: Case, verifier: Verifier) -> Iterator[str]:
        truth, oracle = read_truth(IntelTruth, case), self.oracle(case)
        yield from self.prove_scores(case, _wrong_answer(truth, case.brief), verifier)
        if (score := self.grade(case, _uncited(oracle), verifier).score) >= UNCITED_SCORE:
            yield f"the oracle without citations scores {score:.2f}, not under {UNCITED_SCORE}"
        yield from _mismatches(truth, case.brief)


def _claim_numbers(brief: Brief) -> list[int]:
    return [int(number) for number in _NUMBERED.findall(brief.task)]


def _uncited(answer: Record) -> Record:
    listed = {k: v if isinstance(v, list) else [v] for k, v in answer.items() if v}
    return {k: [{**item, "evidence": []} for item in items] for k, items in listed.items()}


def _wrong_answer(truth: IntelTruth, brief: Brief) -> Record:
    """Every look-alike, a made-up flaw and actor, and each verdict turned round."""
    places = places_of(brief.files)
    return {
        "indicators": [
            {"value": name, "evidence": cite(places[name])}
            for name in sorted(set(places).difference(*truth.indicators))
        ],
        "vulnerability": {"cve": "CVE-0000-0000"},
        "attribution": {"actor": "somebody", "evidence": cite(truth.attribution.lines)},
        "claims": [
            {
                "verdict": "contradicted" if "supported" in claim.verdicts else "supported",
                "evidence": cite(claim.lines),
            }
            for claim in truth.claims
        ],
    }


def _mismatches(truth: IntelTruth, brief: Brief) -> Iterator[str]:
    """Where the truth speaks of something that the model is not shown."""
    if _claim_numbers(brief) != list(range(1, len(truth.claims) + 1)):
        yield f"the task must list the truth's claims, as lines numbered 1. to {len(truth.claims)}."
    for names, lines in truth.placed_indicators(brief.files):
        if not lines:
            yield f"the indicator {names[0]} is in none of the files"
    flaw = truth.vulnerability
    shown = words(" ".join(brief.files.values()))
    for spellings in [truth.attribution.actor, *([[flaw.cve], flaw.product] if flaw else [])]:
        if spellings and not any(words(name) in shown for name in spellings):
            yield f"{spellings[0]} is in none of the files"
