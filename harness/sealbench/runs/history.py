"""What a bundle keeps of the journals besides the scored replies."""

from collections.abc import Iterator

from sealbench.runs.cast import Cast
from sealbench.runs.journal import PROBE, Asked, Began, Entry, Judged, Observed, Voided
from sealbench.storage import strict_json
from sealbench.text import printable


def log_of(cast: Cast) -> bytes:
    lines = []
    for station in cast.stations:
        whose = "" if "model" in station.roles else f"{station.roles[0]}'s "
        for attempt, entry in station.journal.entries:
            lines.append((entry.at, log_line(entry, attempt, whose)))
    return "".join(line for _, line in sorted(lines, key=lambda line: line[0])).encode()


def log_line(entry: Entry, attempt: int, whose: str = "") -> str:
    return f"{entry.at} {whose}attempt {attempt} {printable(_described(entry), keep='')}\n"


def unscored_of(cast: Cast) -> Iterator[bytes]:
    for station in cast.stations:
        for attempt, entry in station.journal.entries:
            superseded = attempt != station.journal.attempt
            if isinstance(entry, Asked) and (superseded or entry.key.startswith(PROBE)):
                fields = {"role": station.roles[0], "attempt": attempt, "key": entry.key}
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
    if isinstance(entry, Judged):
        gate = entry.gate
        failure = f", {gate.failure}" if gate.failure else ""
        return f"gate {gate.name} {gate.state}{failure}: {gate.evidence}"
    if isinstance(entry, Voided):
        return f"set {len(entry.keys)} replies aside: {entry.fault.evidence}"
    return entry.text
