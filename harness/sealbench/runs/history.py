"""What a bundle keeps of the journals besides the scored replies."""

from sealbench.results.files import LOG, UNSCORED
from sealbench.runs.cast import Cast
from sealbench.runs.journal import PROBE, Asked, Began, Entry, Judged, Observed
from sealbench.storage import strict_json
from sealbench.text import printable


def history_files(cast: Cast) -> dict[str, bytes]:
    log, unscored = [], []
    for station in cast.stations:
        role, journal = station.roles[0], station.journal
        whose = "" if role == "model" else f"{role}'s "
        for attempt, entry in journal.entries:
            text = printable(_described(entry), keep="")
            log.append((entry.at, f"{entry.at} {whose}attempt {attempt} {text}\n"))
            if isinstance(entry, Asked) and (
                attempt != journal.attempt or entry.key.startswith(PROBE)
            ):
                fields = {"role": role, "attempt": attempt, "key": entry.key}
                unscored.append(strict_json(fields | {"exchange": entry.exchange}))
    log.sort(key=lambda line: line[0])
    return {LOG: "".join(line for _, line in log).encode(), UNSCORED: b"".join(unscored)}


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
    return entry.text
