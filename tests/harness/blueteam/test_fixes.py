"""A fix earns its credit if it works, and only then."""

import json
from dataclasses import replace

import pytest

from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.blueteam.grading.infra import GRADER
from tests.support.fixes import REPLIES, VARIANTS, case_named, case_of_reply, fixed, outcome


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(REPLIES.iterdir()), ids=lambda path: path.stem)
def test_a_reply_gets_the_credit_that_its_fix_deserves(path, verifier):
    case = case_of_reply(path)
    marks = grader_for(case.brief.kind).grade(case, json.loads(path.read_text()), verifier)
    assert marks.fix_works is path.name.startswith("fix-sound"), marks.detail
    assert marks.score == (1 if marks.fix_works else 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_of_a_fix(variant, verifier):
    case = case_named(variant.case)
    checked = grader_for(case.brief.kind).check(case, variant.files, verifier)
    assert outcome(checked) == variant.expected, checked


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("infra-04", "rbac/prod.yaml", "k8s.io/v1\n", "k8s.io/v1beta1\n"),
        ("infra-05", ".github/workflows/test.yml", "timeout-minutes", "timeout"),
        ("infra-02", "Dockerfile", "COPY src", "COPY --quiet src"),
        ("infra-18", "main.tf", 'description = "Partner', 'comment = "Partner'),
    ],
)
def test_only_what_the_fix_makes_invalid_counts(name, file, old, new):
    def spoiled(files):
        return {**files, file: files[file].replace(old, new)}

    case = case_named(name)
    assert outcome(GRADER.check(case, spoiled(fixed(name)), None)) == "invalid"
    case = replace(case, brief=replace(case.brief, files=spoiled(case.brief.files)))
    assert outcome(GRADER.check(case, spoiled(fixed(name)), None)) == "works"


@pytest.mark.parametrize("count", ["min(1, 2)", "var.vpc_id.missing"])
def test_what_no_question_needs_in_the_original_does_not_count(count):
    case = case_named("infra-18")
    unrelated = {"other.tf": f'resource "aws_iam_role" "other" {{\n  count = {count}\n}}\n'}
    case = replace(case, brief=replace(case.brief, files=case.brief.files | unrelated))
    assert outcome(GRADER.check(case, fixed("infra-18") | unrelated, None)) == "works"


def test_a_gap_is_not_a_failed_fix():
    case, variant = case_named("infra-17"), VARIANTS["infra-17: a managed policy"]
    edits = [{"file": "iam.tf", "replace": variant.files["iam.tf"]}]
    marks = GRADER.grade(case, GRADER.oracle(case) | {"edits": edits}, None)
    assert (marks.score, marks.fix_works, marks.undecided) == (0.5, None, 0.5)


def test_a_gap_does_not_excuse_a_check_that_fails():
    case, variant = case_named("infra-17"), VARIANTS["infra-17: a managed policy"]
    files = {**case.brief.files, "iam.tf": case.brief.files["iam.tf"] + variant.changes[1]}
    checked = GRADER.check(case, files, None)
    assert checked.undecided is None
    assert "iam:PassRole" in checked.unsafe[0]
