"""How a result departs from upstream's method, and the label that follows."""

from collections.abc import Sequence
from typing import get_args

from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.records.provenance import Deviation, Method
from sealbench.records.request import CAP_FIELDS, RequestFacts, as_recorded, cap_in
from sealbench.scoring.scored_run import ScoredRun
from sealbench.suites.suite import Suite

FORCED_ZERO = "forced_zero"
# These route a request, ask for more evidence, or set what upstream leaves to the server.
_CONDITIONS_ONLY = {
    *("provider", "plugins", "user", "metadata", "store", "service_tier", "keep_alive"),
    *("stream", "stream_options", "logprobs", "top_logprobs", "n_probs", "post_sampling_probs"),
    *("return_tokens", "verbose", "timings_per_token", "include_reasoning", "usage"),
    *("reasoning_effort", "reasoning", "thinking", "think", "chat_template_kwargs"),
    *("reasoning_format", "reasoning_budget_tokens", "thinking_budget_tokens"),
}
_OF_METHOD: dict[Method, dict[str, Method]] = {
    "pristine": {},
    "tolerant": {"stripped_wrapping": "tolerant"},
    "patched": {"stripped_wrapping": "tolerant", "compile_help": "patched"},
    "recovered": {"stripped_wrapping": "tolerant", "recovered_answers": "recovered"},
}


def deviations_of(run: ScoredRun) -> list[Deviation]:
    labels: dict[str, Method] = {}
    suite, asked = run.cases.suite, run.requests
    if request := run.request:
        if any(sample.id.epoch for sample in run.samples):
            labels["seeded_passes"] = "pristine"
        if request.provider:  # it routes the request, and never reaches the model
            labels["pinned_provider"] = "pristine"
    if any(set(CAP_FIELDS).intersection(request.refused) for request in asked.values()):
        labels["renamed_cap"] = "pristine"
    if any(changed_fields(suite, role, request) for role, request in asked.items()):
        labels["changed_request"] = "patched"
    roles = (facts.request for facts in run.roles.values())
    if any(request.shared_seed and request.response_format != "json_object" for request in roles):
        labels["changed_request"] = "patched"  # as format 1 sealed it, whatever was sent
    labels |= {name: "patched" for name in suite.options if suite.offers[name].changes_request}
    # A method counts even where it changed no case, so that two results of it share a label.
    labels |= _OF_METHOD[run.method]
    deviations = [Deviation(kind=kind, label=label) for kind, label in labels.items()]
    if zeroed := sorted({s.id.case for s in run.samples if s.grade and s.grade.forced_zero}):
        deviations.append(Deviation(kind=FORCED_ZERO, label="patched", cases=zeroed))
    return deviations


def changed_fields(suite: Suite, role: Role, request: RequestFacts) -> list[str]:
    """The fields in which a role's request departs from the suite's own."""

    def sent(facts: RequestFacts) -> Record:
        fields = as_recorded(facts.fields(suite, suite.framed("", role), suite.max_tokens))
        if not suite.framed("", role).schema:  # an optional schema is only a condition
            fields.pop("response_format", None)
        kept = {k: v for k, v in fields.items() if k not in (*_CONDITIONS_ONLY, *CAP_FIELDS)}
        return kept | {"max_tokens": cap_in(fields)}

    usual, ours = sent(RequestFacts(label=request.label)), sent(request)
    return [name for name in usual | ours if usual.get(name) != ours.get(name)]


def methodology_of(deviations: Sequence[Deviation]) -> Method:
    """The strongest label that any deviation carries."""
    labels: list[Method] = ["pristine", *(deviation.label for deviation in deviations)]
    return max(labels, key=get_args(Method).index)
