"""What a bundle keeps of the journals besides the scored replies."""

from collections.abc import Iterator, Mapping

from sealbench.base.faults import Role
from sealbench.base.storage import strict_json
from sealbench.base.text import printable
from sealbench.records.journal import PROBE, Asked, Began, Entry, Gated, Journal, Observed, Voided


def log_of(journals: Mapping[Role, Journal]) -> bytes:
    """Render run.log."""
    lines = [
        (entry.at, log_line(entry, attempt, "" if role == "model" else f"{role}'s "))
        for role, journal in journals.items()
        for attempt, entry in journal.entries
    ]
    return "".join(line for _, line in sorted(lines, key=lambda line: line[0])).encode()


def log_line(entry: Entry, attempt: int, whose: str = "") -> str:
    return f"{entry.at} {whose}attempt {attempt} {printable(_described(entry), keep='')}\n"


def unscored_of(journals: Mapping[Role, Journal]) -> Iterator[bytes]:
    """Render unscored.jsonl: the replies to probes, and those of earlier attempts."""
    for role, journal in journals.items():
        for attempt, entry in journal.entries:
            if isinstance(entry, Asked) and (
                attempt != journal.attempt or entry.key.startswith(PROBE)
            ):
                fields = {"role": role, "attempt": attempt, "key": entry.key}
                yield strict_json(fields | {"exchange": entry.exchange})


def _described(entry: Entry) -> str:
    if isinstance(entry, Began):
        return "run began"
    if isinstance(entry, Observed):
        seen = entry.session.server.observed
        facts = seen.model_dump(include={"software", "build", "context", "output_cap", "slots"})
        return "server: " + ", ".join(f"{k} {v or 'unknown'}" for k, v in facts.items())
    if isinstance(entry, Asked):
        exchange = entry.exchange
        return f"{entry.key}: {exchange.error or f'HTTP {exchange.status}'}, {exchange.seconds} s"
    if isinstance(entry, Gated):
        gate = entry.gate
        failure = f", {gate.failure}" if gate.failure else ""
        return f"gate {gate.name} {gate.state}{failure}: {gate.evidence}"
    if isinstance(entry, Voided):
        return f"set {len(entry.keys)} replies aside: {entry.fault.evidence}"
    return entry.text
