"""How many faults of the path the single, subset and full gates let through."""

from collections import Counter
from collections.abc import Sequence

from sealbench.base.text import count_of, duration
from sealbench.records.gates import Gate, GateResult, first_to_mend, stopped
from sealbench.records.sample import Sample
from sealbench.suites.cases import Cases, SampleId
from sealbench.suites.upstream import stride

SUBSET_CASES = 10
FULL_FAULT_PERCENT = 10


def samples_of_gate(gate: Gate, ids: Sequence[SampleId]) -> list[SampleId]:
    if gate is Gate.FULL:
        return list(ids)
    first_epoch = [sample_id for sample_id in ids if sample_id.epoch == 0]
    return stride(first_epoch, 1 if gate is Gate.SINGLE else SUBSET_CASES)


def allowed_faults(gate: Gate, cases: int) -> int:
    if gate is Gate.FULL:
        return cases * FULL_FAULT_PERCENT // 100
    return 1 if gate is Gate.SUBSET else 0


def gate_result(
    gate: Gate, cases: Cases, samples: Sequence[Sample], seconds_left: float = 0
) -> GateResult:
    """Pass or stop a gate. `samples` are all of its own, the unasked ones too."""
    faulty = [sample for sample in samples if sample.path_fault]
    pending = [sample for sample in samples if sample.kind == "pending"]
    tally = f"{count_of(len(faulty), 'path fault')} in {count_of(len(samples), 'case')}"
    classes = Counter(sample.fault.failure for sample in faulty if sample.fault)
    if len(classes) > 1:
        tally += f" ({', '.join(f'{n} {failure}' for failure, n in classes.most_common())})"
    given_up = [sample for sample in samples if sample.kind == "unanswered"]
    tally += f", {len(given_up)} given up" if given_up else ""
    too_many = len(faulty) > allowed_faults(gate, len(samples))
    if gate is Gate.SINGLE and faulty and faulty[0].fault:
        # It befalls a few in a hundred replies of some models, and asking again repeats it.
        too_many = faulty[0].fault.cause != "unparsed_output"
    if gate is Gate.FULL and len(given_up) == len(samples):
        faulty, too_many = given_up, True
    unasked = any(s.awaits and not s.awaits.tries and not s.fault for s in pending)
    if too_many or unasked or (gate is Gate.FULL and pending):
        blamed = faulty if too_many else faulty + given_up if unasked else pending
        found = first_to_mend(sample.fault for sample in blamed if sample.fault)
        assert found, "asking stops early only on a fault"
        key = next(cases.title(sample.id) for sample in blamed if sample.fault is found)
        tally += f", {len(pending)} pending" if pending else ""
        return stopped(gate, found, f"{tally}; {key}: ")
    if gate is Gate.SINGLE:
        (only,) = samples
        assert only.grade
        evidence = f"{cases.title(only.id)}: {only.kind} reply, scored {only.grade.score:g}"
    elif gate is Gate.SUBSET and seconds_left:
        evidence = f"{tally}; the rest will take about {duration(seconds_left)}"
    else:
        evidence = tally
    return GateResult(name=gate, passed=True, evidence=evidence)
