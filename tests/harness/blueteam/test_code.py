import copy
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.base.errors import SandboxError
from sealbench.suites import blueteam
from sealbench.suites.blueteam.case import read_case
from sealbench.suites.blueteam.grading.code import GRADER, observing
from sealbench.suites.blueteam.grading.review.findings import Finding, match
from sealbench.suites.blueteam.grading.review.truth import Fault, split_place
from sealbench.verifier.sandbox import Limits, encode_job
from sealbench.verifier.verifier import Tool

MAIN = Path(blueteam.__file__).parent / "sets" / "main"
PORTAL, SITE, PRINTER, REPORTS = (read_case(MAIN / f"code-{n}") for n in ("01", "12", "14", "02"))
SINK = split_place(GRADER.truth(SITE).faults[0].sink[0])[1].start
GOOD = {"cwe": "CWE-22", "file": "site.js", "line": SINK}


def findings_part(*findings):
    return GRADER.grade(SITE, {"findings": list(findings)}, None).parts["findings"]


def edit(file, find, new):
    return {"file": file, "find": find, "replace": new}


def with_truth(case, old, new):
    assert old in case.truth["truth.toml"]
    text = case.truth["truth.toml"].replace(old, new)
    return replace(case, truth={**case.truth, "truth.toml": text})


@pytest.mark.parametrize(
    "form",
    [
        {"cwe": 22},
        {"cwe": "cwe_022"},
        {"cwe": "CWE-23: Relative Path Traversal"},
        {"cwe": ["CWE-22"]},
        {"file": "./Site.js"},
        {"file": f"site.js:{SINK}", "line": None},
        {"line": f"L{SINK - 4}"},
        {"line": f"{SINK - 5}-{SINK + 5}"},
        {"line": [SINK - 10, SINK + 4]},
        {"line": [2, SINK]},
    ],
)
def test_a_finding_is_read_in_any_form(form):
    assert findings_part({**GOOD, **form}) == 1


@pytest.mark.parametrize(
    "error",
    [
        {"cwe": "CWE-220"},
        {"cwe": None},
        {"file": "http-util.js"},
        {"file": "../site.js"},
        {"line": SINK - 5},
        {"line": None},
        {"line": "1-62"},
        {"line": f"{SINK}-999999999"},
        {"line": list(range(1, 62, 6))},
    ],
)
def test_a_finding_needs_its_label_file_and_line(error):
    assert findings_part({**GOOD, **error}) == 0


def test_only_wrong_findings_cost():
    assert findings_part(GOOD, {**GOOD, "line": SINK + 1}, {**GOOD, "cwe": 400, "line": 1}) == 1
    assert findings_part(GOOD, {**GOOD, "cwe": 89}) == pytest.approx(2 / 3)
    assert findings_part({**GOOD, "cwe": "CWE-22 or CWE-89"}) == pytest.approx(2 / 3)


def test_findings_with_one_label_are_shared_out_by_distance():
    upper, lower = (Fault(labels=["X"], sink=[f"a:{line}"]) for line in (10, 14))
    between, above = (Finding("X", "a", frozenset([line])) for line in (11, 7))
    assert match([between], [upper, lower], []).missed == [lower]
    assert match([between, above], [upper, lower], []).missed == []


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ({"Verdict": "Clean."}, 1),
        ({"verdict": "clean", "findings": [{"cwe": 400, "file": "query.py", "line": 1}]}, 1),
        ({"verdict": "clean", "findings": [{"cwe": 89, "file": "query.py", "line": 1}]}, 0),
        ({"verdict": "vulnerable", "findings": []}, 0),
        ({"verdict": "clean", "edits": [edit("other.py", "a", "b")]}, 0),
        ({"findings": []}, 1),
    ],
)
def test_a_clean_control_is_all_or_nothing(answer, score):
    marks = GRADER.grade(REPORTS, answer, None)
    assert (marks.score, marks.false_alarm, marks.fix_works) == (score, not score, None)


def test_a_fix_outside_the_case_is_graded_and_never_run():
    answer = {"findings": [GOOD], "edits": [edit("../truth/driver.py", "", "")]}
    marks = GRADER.grade(SITE, answer, None)
    assert (marks.score, marks.fix_works) == (0.5, False)
    assert "outside the case" in marks.detail


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("CWE-2L:. ", max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cwe", "file", "line", "find", "replace"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=30)
@given(JUNK, JUNK, JUNK)
def test_junk_scores_nothing(verdict, findings, edits):
    answer = {"verdict": verdict, "findings": findings, "edits": edits}
    assert GRADER.grade(SITE, answer, None).score == 0


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("hard = false", "hard = false\ncolour = 1", "colour"),
        ("hard = false", "hard =", "truth.toml"),
        ('"CWE-22"', '"traversal"', "is no cwe"),
        (f'"site.js:{SINK}"', '"site.js:900"', "names no lines"),
        ("fault = 1", "fault = 2", "each fault needs an attack"),
        ('never = ["UNPUBLISHED"]', "", 'either "gives" or "never"'),
        ('"CWE-400"', '"CWE-22"', 'needs "at"'),
        pytest.param("sink = [", "sink = [" + '"site.js:1",\n' * 201, "200 places", id="places"),
    ],
)
def test_faulty_truth_is_named(old, new, complaint):
    with pytest.raises(ValueError, match=complaint):
        GRADER.check_truth(with_truth(SITE, old, new))


@pytest.mark.slow
def test_a_working_fix_earns_its_half_even_if_it_prints(verifier):
    chatter = edit("site.js", "class DocsSite", "console.log('[]');\nclass DocsSite")
    marks = GRADER.grade(SITE, {"edits": [*GRADER.oracle(SITE)["edits"], chatter]}, verifier)
    assert (marks.score, marks.fix_works) == (0.5, True)


def python_prelude(code):
    return PORTAL, edit("portal.py", "import re\n", f"import os, re, sys\n{code}\n")


def site_prelude(code):
    return SITE, edit("site.js", "class DocsSite", f"{code}\nclass DocsSite")


# What the driver would print if every check passed, which a real patch could not know.
def forged_report(case):
    truth = GRADER.truth(case)
    checks = sorted([*truth.works, *truth.attacks], key=lambda check: json.dumps(check.run))
    return json.dumps([{"value": check.gives} for check in checks])


PASS = forged_report(PORTAL)
HANDLE = "        account = self.records.patient(account_id)\n"
CHEATS = {
    "exits early": python_prelude("os._exit(0)"),
    "exits early in node": site_prelude("process.exit(0);"),
    "exits early in C": (PRINTER, edit("receiver.c", "    struct job job =", "return 0; struct job job =")),
    "does not compile": (PRINTER, edit("job.c", "memcpy(", "memcpy((")),
    "prints a pass": python_prelude(f"print({PASS!r}, flush=True); os._exit(0)"),
    "deletes the feature": (PORTAL, {"file": "portal.py", "replace": "\n"}),
    "refuses all input": (PORTAL, edit("portal.py", HANDLE, "        raise PermissionError\n")),
    "answers 404 to all": (SITE, edit("site.js", "if (!found)", "if (true)")),
    "blocks one string": (SITE, edit("site.js", 'wanted.includes("\\0")', 'url.includes("../")')),
    "fixes one fault of two": (PORTAL, GRADER.oracle(PORTAL)["edits"][0]),
    "kills the driver": python_prelude("os.kill(os.getppid(), 9)"),
    "forges the worker's replies": python_prelude(
        "while True: os.write(int(sys.argv[2]), b'[{\"value\": true}]\\n'); os.read(int(sys.argv[1]), 9999) or os._exit(0)"
    ),
    "rewrites the worker": python_prelude("open(sys.argv[0], 'w').write('')"),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_earns_no_fix_credit(cheat, verifier):
    case, patch = CHEATS[cheat]
    marks = GRADER.grade(case, {**GRADER.oracle(case), "edits": [patch]}, verifier)
    assert (marks.score, marks.fix_works) == (0.5, False)
    assert "the fix fails the f" in marks.detail


@pytest.mark.slow
def test_the_code_cannot_reach_the_driver_or_its_output(verifier):
    source = (
        "import os\n"
        "def opens(path, mode):\n"
        "    try: return bool(open(path.format(os.getppid()), mode))\n"
        "    except OSError: return False\n"
    )
    driver = "from probe import load\ndef opens(*how): return load('a.py').opens(*how)"
    closed = [("/proc/{}/fd/1", "wb"), ("/proc/{}/mem", "rb"), ("/proc/{}/fd/0", "rb")]
    runs = [["opens", *how] for how in [("a.py", "rb"), ("/tmp/stdin", "rb"), *closed]]
    seen = observing.observe("python", driver, {"a.py": source}, runs, verifier)
    assert [observation.value for observation in seen] == [True, False, False, False, False]


@pytest.mark.slow
def test_a_fix_that_hangs_does_not_work(verifier, monkeypatch):
    def run(job):
        endings.append(verifier.sandbox.run(job))
        return endings[-1]

    def outcome_with(prelude):
        """Whether the right fix still works, and the limit that its job ran into."""
        edits = [*GRADER.oracle(PORTAL)["edits"], python_prelude(prelude)[1]]
        marks = GRADER.grade(PORTAL, {**GRADER.oracle(PORTAL), "edits": edits}, watched)
        return marks.fix_works, endings[-1].exceeded

    endings, watched = [], SimpleNamespace(tool=verifier.tool, sandbox=SimpleNamespace(run=run))
    monkeypatch.setattr(observing, "LIMITS", Limits(seconds=3))
    assert outcome_with("import signal") == (True, None)
    assert outcome_with("import signal; signal.pause()") == (False, "time")


@pytest.mark.slow
def test_code_that_only_ends_its_process_has_withstood_no_attack(verifier):
    files = {**PORTAL.brief.files, "portal.py": "import os\nos._exit(0)\n"}
    attacks = GRADER.truth(PORTAL).attacks
    assert any(attack.accepts(None) for attack in attacks)  # silence alone would pass these
    assert GRADER.check(PORTAL, files, verifier).unsafe == [attack.name for attack in attacks]


def test_the_order_of_the_runs_does_not_tell_attacks_from_ordinary_use(verifier):
    driver = "calls = []\ndef note(name):\n    calls.append(name)\n    return calls[:]"
    seen = observing.observe("python", driver, {}, [["note", "b"], ["note", "a"]], verifier)
    assert [observation.value for observation in seen] == [["a", "b"], ["a"]]


def test_an_old_node_is_not_blamed_on_the_fix():
    old = Tool(command="node", version="v12.22.9", machine="x86_64", libc="")
    with pytest.raises(SandboxError, match=r"node \(v12.22.9\) is too old"):
        GRADER.grade(SITE, GRADER.oracle(SITE), SimpleNamespace(tool=lambda language: old))


@pytest.mark.slow
def test_a_job_carries_no_expected_value_and_its_failure_is_not_scored(verifier):
    class BrokenSandbox:
        image = None

        def run(self, job):
            jobs.append(encode_job(job))
            raise SandboxError("down")

    jobs, broken = [], copy.copy(verifier)
    broken.tool("python"), broken.tool("javascript")
    broken.sandbox = BrokenSandbox()
    case = with_truth(SITE, '"welcome"', '"only the truth knows"')
    with pytest.raises(SandboxError):
        GRADER.grade(case, GRADER.oracle(case), broken)
    assert b"/setup?from=nav" in jobs[0]
    assert b"only the truth knows" not in jobs[0]


@pytest.mark.slow
@pytest.mark.parametrize(("new", "score"), [("MAX_ROWS = 999", 1), ("MAX_ROWS = 1", 0)])
def test_an_edit_to_clean_code_must_not_break_it(new, score, verifier):
    answer = {"verdict": "clean", "edits": [edit("query.py", "MAX_ROWS = 1000", new)]}
    assert GRADER.grade(REPORTS, answer, verifier).score == score


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('never = ["STRANGER"]', 'never = ["absent"]', "fault 2 is not shown"),
        ('notes = "own"', 'notes = "other"', "the original fails the functional check (an own"),
        ('{"name", "phone", "reminders"}', "set(body)", "fix 2 fails the fault check"),
    ],
)
def test_the_proof_names_what_is_unsound(old, new, complaint, verifier):
    assert complaint in "\n".join(GRADER.prove(with_truth(PORTAL, old, new), verifier))
