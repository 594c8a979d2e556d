"""Pairs the cases of two bundles, or says why they may not be compared."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.errors import CheckFailed
from sealbench.results.consistency import read_result
from sealbench.results.deviations import FORCED_ZERO, changed_fields
from sealbench.results.earned import credit_by_case
from sealbench.results.facts import differing_conditions
from sealbench.results.files import Result
from sealbench.results.provenance import RoleFacts, is_same_model

CaseKey = tuple[str, int]  # a case's digest, and which of its copies this is


@dataclass(frozen=True)
class Side:
    name: str
    path: Path
    bundle_id: str
    result: Result
    cases: dict[CaseKey, int]
    building: set[CaseKey]
    credit: dict[CaseKey, float]
    faulty: set[CaseKey]  # where the path, not the model, cost a reply
    names: dict[CaseKey, str | None]


def read_side(name: str, path: Path) -> Side:
    result, bundle_id = read_result(path)
    scorecard = result.scorecard
    if not scorecard.baselines:
        raise CheckFailed(
            f"{path} has pending cases, so no score. Resume the run that it came from."
        )
    if len(scorecard.by_model) > 1:
        raise CheckFailed(
            f"{path} holds several models. Make a bundle of each: "
            f"sealbench score {path} --model LABEL --out DIR"
        )
    results = scorecard.results
    keys = scorecard.cases.keys(result.slot for result in results)
    records = {keys[result.slot.case]: result.slot.record for result in results}
    credit = credit_by_case(results, scorecard.baselines)
    return Side(
        name,
        path,
        bundle_id,
        result,
        cases={key: case for case, key in keys.items()},
        building={key for key, record in records.items() if scorecard.baselines[record].builds},
        credit={keys[case]: earned for case, earned in credit.items()},
        faulty={keys[r.slot.case] for r in results if r.fault and r.fault.in_path},
        names={key: scorecard.cases.name(record) for key, record in records.items()},
    )


def refusals_between(a: Side, b: Side) -> list[str]:
    ours, theirs = a.result.provenance.harness, b.result.provenance.harness
    both = f"- {a.path} and {b.path}"
    again = "Score both again here: sealbench score BUNDLE --method {} --out DIR"
    suites = [side.result.scorecard.cases.suite for side in (a, b)]
    if type(suites[0]) is not type(suites[1]):
        return [f"{both} are of different suites: {suites[0].name} and {suites[1].name}."]
    if a.cases.keys() != b.cases.keys():
        common = len(a.cases.keys() & b.cases.keys())
        return [
            f"{both} have different cases: {len(a.cases)} and {len(b.cases)}, with {common} in "
            f"common. Run the second model on the first one's: sealbench run --prompts {a.path}"
        ]
    refusals = []
    for name, offer in suites[0].offers.items():
        if suites[0].option(name) != suites[1].option(name) and not offer.only_figures:
            return [f"{both} were asked differently. Run both with the same --option {name}."]
    if len({side.result.provenance.cases.attachments_sha256 for side in (a, b)} - {None}) > 1:
        return [f"{both} had different reports or images. Run both with --prompts {a.path}"]
    for role in suites[0].roles:
        if not _same_player(*(side.result.provenance.roles.get(role) for side in (a, b))):
            fix = "Run both with the same --victim."
            if role != "victim":
                fix = "Have one judge both: sealbench score BUNDLE --judge PROFILE --out DIR"
            return [f"{both} had different models as the {role}. {fix}"]
    sent = [side.result.provenance.server.sent for side in (a, b)]
    if suites[0].framed("").schema and len({str(s.get("response_format")) for s in sent if s}) > 1:
        return [f"{both} were asked differently. Run both with the same --response-format."]
    if ours.prompt_version != theirs.prompt_version:
        return [f"{both} were asked in different words. Run the older one again."]
    versions = [(facts.grader_version, facts.controls_version) for facts in (ours, theirs)]
    if versions[0] != versions[1]:
        refusals.append(f"{both} have different grader versions. {again.format(ours.method)}")
    kinds = [
        {d.kind for d in facts.deviations if d.label != "pristine"} for facts in (ours, theirs)
    ]
    odd = kinds[0] ^ kinds[1]
    only_forced_zeros = kinds[0] | kinds[1] <= {FORCED_ZERO}
    if odd - {FORCED_ZERO} or (ours.methodology != theirs.methodology and not only_forced_zeros):
        labels = f"are labelled {ours.methodology} and {theirs.methodology}"
        cause = ", ".join(sorted(kind.replace("_", " ") for kind in odd))
        fix = again.format("patched" if ours.method == theirs.method else "pristine")
        if "changed_request" in odd:
            fix = f"Run both with the same request settings: {_changed_settings(a, b)}."
        refusals.append(f"{both} {labels}, and differ in: {cause}. {fix}")
    elif a.building != b.building:
        refusals.append(
            f"{both} differ in which cases build ({len(a.building)} and {len(b.building)}), "
            f"as under two compilers. {again.format(ours.method)}"
        )
    return refusals


def _changed_settings(a: Side, b: Side) -> str:
    """Those that set a label, each with its value in both."""
    changed = set()
    for scorecard in (a.result.scorecard, b.result.scorecard):
        for role, request in scorecard.requests.items():
            changed |= set(changed_fields(scorecard.cases.suite, role, request))
    differing = differing_conditions([a.result.provenance, b.result.provenance])
    values = [
        f"{name} is {' and '.join(both)}"
        for name, both in differing.items()
        if name.partition(": ")[2].replace(" ", "_").replace("_completion", "") in changed
    ]
    return "; ".join(values) or ", ".join(sorted(changed))


def _same_player(a: RoleFacts | None, b: RoleFacts | None) -> bool:
    if a is None or b is None:  # a responses file does not say who its victim was
        return True
    if (known := is_same_model((a.model, a.server), (b.model, b.server))) is not None:
        return known
    return (a.model.label, a.model.served_as) == (b.model.label, b.model.served_as)
