"""The reference answers of a log case, and the proof that it is sound."""

import re
from collections.abc import Iterator, Mapping

from sealbench.base.storage import Record
from sealbench.suites.blueteam.case import Case
from sealbench.suites.blueteam.grading.citations import cite
from sealbench.suites.blueteam.grading.grader import Grader
from sealbench.suites.blueteam.grading.logs.answer import SPELLING_OF, is_triage, read_triage
from sealbench.suites.blueteam.grading.logs.scoring import score_triage
from sealbench.suites.blueteam.grading.logs.truth import LogsTruth
from sealbench.suites.blueteam.grading.marks import Marks
from sealbench.suites.blueteam.grading.truth_file import read_truth
from sealbench.suites.blueteam.prompts.brief import Brief, line_counts
from sealbench.suites.blueteam.prompts.logs import ACTIONS, LABELS
from sealbench.verifier.verifier import Verifier

_IPV4 = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")


class LogsGrader(Grader):
    def check_truth(self, case: Case) -> None:
        read_truth(LogsTruth, case)

    def is_answer(self, answer: Record) -> bool:
        return is_triage(answer)

    def grade(self, case: Case, answer: Record, verifier: Verifier) -> Marks:
        return score_triage(read_truth(LogsTruth, case), read_triage(answer, case.brief.files))

    def oracle(self, case: Case) -> Record:
        truth = read_truth(LogsTruth, case)
        return {
            "incident": truth.incident,
            "findings": [
                {"label": finding.labels[0], "evidence": cite(finding.lines)}
                for finding in truth.findings
            ],
            **{kind: [spellings[0] for spellings in getattr(truth, kind)] for kind in SPELLING_OF},
            "first_malicious_event": next(iter(cite(truth.first_event)), None),
            "actions": [group[0] for group in truth.required_actions],
        }

    def controls(self, brief: Brief) -> Mapping[str, Record]:
        everything = [f"{file}:1-{count}" for file, count in line_counts(brief.files).items()]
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
        truth = read_truth(LogsTruth, case)
        yield from self.prove_scores(case, _wrong_answer(truth, case.brief), verifier)
        shown = "\n".join([case.brief.task, *case.brief.files, *case.brief.files.values()]).lower()
        for kind, spelling in SPELLING_OF.items():
            for entity in getattr(truth, kind):
                if not any(name.lower() in shown or spelling(name) in shown for name in entity):
                    yield f"{kind} lists {entity[0]!r}, which the case never shows"


def _wrong_answer(truth: LogsTruth, brief: Brief) -> Record:
    """The right labels, pinned on every innocent line."""
    lines = {(f, n + 1) for f, count in line_counts(brief.files).items() for n in range(count)}
    innocent = cite(lines - truth.relevant)
    return {
        "incident": True,
        "findings": [{"label": f.labels[0], "evidence": innocent} for f in truth.findings],
        "first_malicious_event": innocent[:1],
    }
