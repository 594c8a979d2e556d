"""Results and comparisons as JUnit XML, which CI systems show as tests."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from sealbench.base.text import printable
from sealbench.records.comparison import Comparison
from sealbench.records.summary import Summary
from sealbench.report.view import view_sample
from sealbench.scoring.evaluation import Evaluation
from sealbench.scoring.pass_mark import PassMark

MESSAGE_CHARACTERS = 1000

Outcome = Literal["failure", "error", "skipped"]  # a failure is the model's, an error the set-up's


@dataclass(frozen=True)
class Test:
    name: str
    outcome: Outcome | None = None  # None: it passed
    message: str = ""
    seconds: float | None = None


def junit_xml(groups: Mapping[str, Iterable[Test]]) -> bytes:
    """Write one <testsuite> for each group of tests."""
    root = ElementTree.Element("testsuites", name="sealbench")
    everything: list[Test] = []
    for name, found in groups.items():
        tests = list(found)
        everything += tests
        group = ElementTree.SubElement(root, "testsuite", _totals(tests), name=_text(name))
        for test in tests:
            names = {"classname": _text(name), "name": _text(test.name)}
            case = ElementTree.SubElement(group, "testcase", names, time=f"{test.seconds or 0:.3f}")
            if test.outcome:
                ElementTree.SubElement(case, test.outcome, message=_text(test.message))
    root.attrib |= _totals(everything)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _totals(tests: list[Test]) -> dict[str, str]:
    counts = Counter(test.outcome for test in tests)
    return {
        "tests": str(len(tests)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(test.seconds or 0 for test in tests):.3f}",
    }


def _text(text: str) -> str:
    """XML cannot hold most control characters, not even escaped."""
    return printable(text[:MESSAGE_CHARACTERS], keep="")


def gate_tests(summary: Summary) -> Iterator[Test]:
    for gate in summary.gates:
        said = " ".join(filter(None, [f"{gate.failure}:", gate.evidence, gate.fix]))
        yield Test(f"{gate.name} gate", None if gate.passed else "error", said)
    if summary.status == "interrupted":
        yield Test("the run", "error", "It was interrupted.")


def case_tests(result: Evaluation) -> Iterator[Test]:
    """A sample passes if it earned the whole point."""
    run = result.run
    for number, sample in enumerate(run.samples):
        case = view_sample(result, number)
        outcome: Outcome | None = None if case.earned >= 1 else "failure"
        if not sample.answered or sample.path_fault:
            outcome = "error"
        elif run.baselines and not run.baselines[sample.id.record].telling:
            outcome = "skipped"
        name = run.cases.title(sample.id) + (f", {case.model}" if len(run.by_model) > 1 else "")
        said = f"{case.outcome_text}. {case.detail}".strip()
        yield Test(name, outcome, said, case.seconds)


def mark_test(mark: PassMark) -> Test:
    outcome: Outcome | None = None if mark.passed else "failure"
    return Test(f"earns at least {mark.score:g}", outcome, " ".join(mark.failures))


def regression_tests(by_suite: Mapping[str, Comparison]) -> Iterator[Test]:
    outcomes: dict[str, Outcome] = {"real": "failure", "path_faults": "error"}
    for suite, comparison in by_suite.items():
        for pair in comparison.pairs:
            name = f"{pair.second} is no worse than {pair.first}" + (suite and f" on {suite}")
            yield Test(name, outcomes.get(pair.regression), pair.regression_text)
