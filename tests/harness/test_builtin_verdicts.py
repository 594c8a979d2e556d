import ast

import pytest

from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import ignore_events
from sealbench.suites.canary.controls import CONTROLS
from sealbench.suites.canary.grading import grade_input
from sealbench.suites.registry import find_suite


@pytest.mark.slow
@pytest.mark.parametrize("name", ["canary", "canary-constraints"])
def test_every_key_solves_its_case_and_no_control_scores(name, verifier):
    def scores(record):
        inputs = [ast.literal_eval(record["answer"]), *CONTROLS.values()]
        grades = [grade_input(record, data, verifier) for data in inputs]
        assert not any(grade.forced_zero for grade in grades)
        return [grade.score for grade in grades]

    records = find_suite(name).generate()
    expected = [1] + [0] * len(CONTROLS)
    assert map_on_cores(scores, records, "", ignore_events) == [expected] * len(records)
