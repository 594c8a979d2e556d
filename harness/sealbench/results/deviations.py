"""How a result departs from upstream's method, and the label that follows."""

from collections.abc import Sequence
from typing import get_args

from sealbench.results.methods import Method
from sealbench.results.provenance import Deviation
from sealbench.results.scorecard import Scorecard

FORCED_ZERO = "forced_zero"
_OF_METHOD: dict[Method, dict[str, Method]] = {
    "pristine": {},
    "tolerant": {"stripped_wrapping": "tolerant"},
    "patched": {"stripped_wrapping": "tolerant", "compile_help": "patched"},
    "recovered": {"stripped_wrapping": "tolerant", "recovered_answers": "recovered"},
}


def deviations_of(scorecard: Scorecard) -> list[Deviation]:
    labels: dict[str, Method] = {}
    suite = scorecard.cases.suite
    if request := scorecard.request:
        if request.epoch_seeds:
            labels["seeded_passes"] = "pristine"
        if request.provider:  # it routes the request, and never reaches the model
            labels["pinned_provider"] = "pristine"
        if request.response_format != "json_object" and suite.framed("").schema:
            labels["changed_request"] = "patched"
    labels |= {name: "patched" for name in suite.options if suite.offers[name].changes_request}
    # A method counts even where it changed no case, so that two results of it share a label.
    labels |= _OF_METHOD[scorecard.method]
    if any(facts.request.response_format != "json_object" for facts in scorecard.roles.values()):
        labels["changed_request"] = "patched"
    deviations = [Deviation(kind=kind, label=label) for kind, label in labels.items()]
    if zeroed := sorted(
        {r.slot.case for r in scorecard.results if r.grade and r.grade.forced_zero}
    ):
        deviations.append(Deviation(kind=FORCED_ZERO, label="patched", cases=zeroed))
    return deviations


def methodology_of(deviations: Sequence[Deviation]) -> Method:
    """The strongest label that any deviation carries."""
    labels: list[Method] = ["pristine", *(deviation.label for deviation in deviations)]
    return max(labels, key=get_args(Method).index)
