"""Pairs the cases of two bundles, or says why they may not be compared."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import CheckFailed
from sealbench.base.faults import JUDGES, Role
from sealbench.bundle.consistency import read_result
from sealbench.records.provenance import Provenance, RoleFacts, is_same_model
from sealbench.records.request import cap_in
from sealbench.scoring.deviations import FORCED_ZERO, changed_fields
from sealbench.scoring.earned import credit_by_case
from sealbench.scoring.evaluation import Evaluation

CaseKey = tuple[str, int]  # a case's digest, and which of its copies this is


@dataclass(frozen=True)
class Side:
    """One result of a comparison, with its cases keyed by what they are."""

    name: str
    path: Path
    bundle_id: str
    result: Evaluation
    cases: dict[CaseKey, int]
    records: dict[CaseKey, int]
    building: set[CaseKey]
    credit: dict[CaseKey, float]
    faulty: set[CaseKey]  # where the path, not the model, cost a reply

    def case_name(self, key: CaseKey) -> str | None:
        return self.result.run.cases.name(self.records[key])

    def by_category(self, keys: Iterable[CaseKey]) -> dict[str, list[CaseKey]]:
        groups = defaultdict(list)
        for key in keys:
            groups[self.result.run.cases.category(self.records[key])].append(key)
        return dict(sorted(groups.items()))


def read_side(name: str, path: Path) -> Side:
    result, bundle_id = read_result(path)
    return side_of(name, path, bundle_id, result)


def side_of(name: str, path: Path, bundle_id: str, result: Evaluation) -> Side:
    """Key a result's cases. Raises CheckFailed if it has no single score."""
    run = result.run
    if not run.baselines:
        raise CheckFailed(
            f"{path} has pending cases, so no score. Resume the run that it came from."
        )
    if len(run.by_model) > 1:
        raise CheckFailed(
            f"{path} holds several models. Make a bundle of each: "
            f"sealbench score {path} --model LABEL --out DIR"
        )
    samples = run.samples
    keys = run.cases.keys(result.id for result in samples)
    records = {keys[result.id.case]: result.id.record for result in samples}
    credit = credit_by_case(samples, run.baselines)
    return Side(
        name,
        path,
        bundle_id,
        result,
        cases={key: case for case, key in keys.items()},
        records=records,
        building={key for key, record in records.items() if run.baselines[record].builds},
        credit={keys[case]: earned for case, earned in credit.items()},
        faulty={keys[r.id.case] for r in samples if r.fault and r.fault.in_path},
    )


def refusals_between(a: Side, b: Side, shared_only: bool = False) -> list[str]:
    """Say why two results may not be compared. With `shared_only`, their cases may differ."""
    ours, theirs = a.result.provenance.harness, b.result.provenance.harness
    both = f"{a.path} and {b.path}"
    again = "Score both again here: sealbench score BUNDLE --method {} --out DIR"
    suites = [side.result.run.cases.suite for side in (a, b)]
    kinds_of_suite = {suite.name if ours.suite or theirs.suite else type(suite) for suite in suites}
    if len(kinds_of_suite) > 1:
        return [f"{both} are of different suites: {suites[0].name} and {suites[1].name}."]
    common = a.cases.keys() & b.cases.keys()
    if a.cases.keys() != b.cases.keys() and not (common and shared_only):
        fix = "Add --shared to compare on those, or run" if common else "Run"
        return [
            f"{both} have different cases: {len(a.cases)} and {len(b.cases)}, with {len(common)} "
            f"in common. {fix} the second model on the first one's: "
            f"sealbench run --prompts {a.path}"
        ]
    refusals = []
    for name, offer in suites[0].offers.items():
        if suites[0].option(name) != suites[1].option(name) and not offer.only_figures:
            return [f"{both} were asked differently. Run both with the same --option {name}."]
    if _attachments_differ(a, b):
        return [f"{both} had different reports or images. Run both with --prompts {a.path}"]
    for role in suites[0].roles:
        if not _same_model(*(side.result.provenance.roles.get(role) for side in (a, b))):
            fix = "Run both with the same --victim."
            if role in JUDGES:
                fix = "Have one judge both: sealbench score BUNDLE --judge PROFILE --out DIR"
            return [f"{both} had different models as the {role}. {fix}"]
    sent = [side.result.provenance.server.sent for side in (a, b)]
    if suites[0].framed("").schema and len({str(s.get("response_format")) for s in sent if s}) > 1:
        return [f"{both} were asked differently. Run both with the same --response-format."]
    if ours.prompt_version != theirs.prompt_version:
        return [f"{both} were asked in different words. Run the older one again."]
    versions = [
        (facts.grader_version, facts.controls_version, facts.suite and facts.suite.sha256)
        for facts in (ours, theirs)
    ]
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
    elif (a.building ^ b.building) & common:
        refusals.append(
            f"{both} differ in which cases build ({len(a.building)} and {len(b.building)}), "
            f"as under two compilers. {again.format(ours.method)}"
        )
    return refusals


def _attachments_differ(a: Side, b: Side) -> bool:
    ours, theirs = (side.result.run.cases.attachments for side in (a, b))
    if ours and theirs and a.cases.keys() != b.cases.keys():  # each holds only those of its cases
        return any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys())
    return len({side.result.provenance.cases.attachments_sha256 for side in (a, b)} - {None}) > 1


def _changed_settings(a: Side, b: Side) -> str:
    """Name the settings that set a label, each with its value in both."""
    changed = {
        (role, name): None
        for run in (a.result.run, b.result.run)
        for role, request in run.requests.items()
        for name in changed_fields(run.cases.suite, role, request)
    }

    def sent(facts: Provenance, role: Role, name: str) -> str:
        fields = facts.roles.get(role, facts).server.sent or {}
        value = cap_in(fields) if name == "max_tokens" else fields.get(name)
        return (
            "not set" if value is None else value if isinstance(value, str) else json.dumps(value)
        )

    return "; ".join(
        f"{'request' if role == 'model' else role}: {name} is "
        + " and ".join(sent(side.result.provenance, role, name) for side in (a, b))
        for role, name in changed
    )


def _same_model(a: RoleFacts | None, b: RoleFacts | None) -> bool:
    if a is None or b is None:  # a responses file does not say who its victim was
        return True
    if (known := is_same_model((a.model, a.server), (b.model, b.server))) is not None:
        return known
    return (a.model.label, a.model.served_as) == (b.model.label, b.model.served_as)
