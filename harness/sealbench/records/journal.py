"""The append-only record of a run. Every score and file is a function of it."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from sealbench.base.errors import InputError
from sealbench.base.faults import Fault, Role
from sealbench.base.frozen import Frozen
from sealbench.base.spool import Spool
from sealbench.base.storage import first_problem, parse_json, strict_json
from sealbench.base.text import printable
from sealbench.endpoint.client import now
from sealbench.endpoint.exchange import Exchange
from sealbench.records.gates import Gate, GateResult
from sealbench.records.provenance import Session
from sealbench.suites.dialogue import Outcome

MAX_LINE_BYTES = 64 * 1024**2  # the longest reply, with every byte escaped
PROBE = "probe: "  # begins the key of a request that is no case


class _Entry(Frozen):
    at: str = Field(default_factory=now)


class Began(_Entry):
    kind: Literal["began"] = "began"
    method_sha256: str


class Observed(_Entry):
    kind: Literal["observed"] = "observed"
    session: Session


class Asked(_Entry):
    kind: Literal["asked"] = "asked"
    key: str
    exchange: Exchange


class Acted(_Entry):
    kind: Literal["acted"] = "acted"
    key: str
    outcome: Outcome


class Gated(_Entry):
    kind: Literal["judged"] = "judged"
    gate: GateResult


class Noted(_Entry):
    kind: Literal["noted"] = "noted"
    text: str


class Voided(_Entry):
    """These replies came from a server that then failed a check, so they are asked again."""

    kind: Literal["voided"] = "voided"
    keys: list[str]
    fault: Fault


Entry = Began | Observed | Asked | Acted | Gated | Noted | Voided
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


class Journal:
    """One model's journal.jsonl, with an index of it. It is safe to share between threads."""

    def __init__(
        self,
        path: Path,
        upgrade: Callable[[Session], Session] = lambda session: session,
        served_as: str | None = None,
    ) -> None:
        """`served_as` is the name that replies gave the model in an earlier suite of the run."""
        self._upgrade, self._served_before = upgrade, served_as
        self.entries: list[tuple[int, Entry]] = []  # each with its attempt
        self.sessions: list[Session] = []
        self.gates: dict[Gate, GateResult] = {}  # since the last preflight
        self._served: dict[int, str | None] = {}
        self._answering: dict[int, Session] = {}
        self.has_answers = False
        self._tries: dict[tuple[int, str], list[Exchange]] = defaultdict(list)
        self._outcomes: dict[tuple[int, str], Outcome] = {}
        self._lock, self._spool = threading.Lock(), Spool()
        self._whole_bytes = self._load(path) if path.exists() else 0
        self._file = path.open("ab", buffering=0)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)  # or a power cut could lose the file's name, and run.json's
        os.close(folder)

    @property
    def attempt(self) -> int:
        return self.sessions[-1].attempt if self.sessions else 1

    @property
    def served_model(self) -> str | None:
        """The model's name, as the current attempt's first reply gave it."""
        return self._served_before or self._served.get(self.attempt)

    @property
    def answered_in(self) -> list[Session]:
        """The sessions of the current attempt; none until a case has been answered."""
        return [s for s in self.sessions if s.attempt == self.attempt and self.has_answers]

    def tries(self, key: str) -> list[Exchange]:
        """The current attempt's tries at one request, in their shareable form."""
        return list(self._tries.get((self.attempt, key), ()))

    def outcome(self, key: str) -> Outcome | None:
        """What came of one action in the current attempt, if it has been run."""
        return self._outcomes.get((self.attempt, key))

    def answered_keys(self) -> tuple[list[str], int]:
        """The keys of the cases' replies in order, and how many came after the last probe's."""
        keys: dict[str, None] = {}
        checked = 0
        for attempt, entry in self.entries:
            if isinstance(entry, Asked) and (attempt, entry.exchange.status) == (self.attempt, 200):
                if entry.key.startswith(PROBE):
                    checked = len(keys)
                else:
                    keys.pop(entry.key, None)
                    keys[entry.key] = None
        return list(keys), len(keys) - checked

    def scored_session(self) -> Session:
        """The session in which the last case was answered. A later one may have found nothing."""
        session = self._answering.get(self.attempt, self.sessions[-1])
        model = session.model.but(served_as=self.served_model)
        session = session.with_server(learned=self.sessions[-1].server.learned)
        return session.but(model=model)

    def append(self, entry: Entry) -> None:
        """Write an entry, and return once it is on disk."""
        line = strict_json(entry)
        with self._lock:
            self._file.truncate(self._whole_bytes)  # drop a line that a kill or a full disk cut
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
            os.fsync(self._file.fileno())
            self._whole_bytes += len(line)
            self._index(entry)

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def _load(self, path: Path) -> int:
        whole_bytes = 0
        with path.open("rb") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
                if not line.endswith(b"\n") and not file.peek(1):
                    break
                try:
                    if not line.endswith(b"\n"):
                        raise ValueError(f"it is over {MAX_LINE_BYTES >> 20} MiB")
                    self._index(_ENTRY.validate_python(parse_json(line)))
                except ValueError as error:
                    # A power cut can leave zeros in the last line, which was never confirmed.
                    if b"\0" in line and not file.read(1):
                        break
                    problem = first_problem(error)
                    raise InputError(
                        f"{path} is damaged at line {number} ({problem}). Restore the file, or "
                        "delete that line and those after it to have their cases asked again."
                    ) from error
                whole_bytes += len(line)
        return whole_bytes

    def _index(self, entry: Entry) -> None:
        if isinstance(entry, Observed):
            self.sessions.append(self._upgrade(entry.session))
        elif isinstance(entry, Asked):
            exchange = entry.exchange.shareable().kept_in(self._spool)
            entry = entry.but(exchange=exchange)
            self._tries[self.attempt, entry.key].append(entry.exchange)
            if exchange.status and self.sessions and not entry.key.startswith(PROBE):
                self._answering[self.attempt] = self.sessions[-1]
            if reply := exchange.reply:
                self._served[self.attempt] = self.served_model or reply.served_by
                self.has_answers = self.has_answers or not entry.key.startswith(PROBE)
        elif isinstance(entry, Acted):
            self._outcomes[self.attempt, entry.key] = entry.outcome
        elif isinstance(entry, Voided):
            for tries in filter(None, (self._tries.get((self.attempt, key)) for key in entry.keys)):
                tries[-1] = tries[-1].but(voided=entry.fault)
        elif isinstance(entry, Gated):
            if entry.gate.name is Gate.PREFLIGHT:
                self.gates = {}
            self.gates[entry.gate.name] = entry.gate
        self.entries.append((self.attempt, entry))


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
    if isinstance(entry, Acted):
        return f"{entry.key}: {entry.outcome.status}"
    if isinstance(entry, Gated):
        gate = entry.gate
        failure = f", {gate.failure}" if gate.failure else ""
        return f"gate {gate.name} {gate.state}{failure}: {gate.evidence}"
    if isinstance(entry, Voided):
        return f"set {len(entry.keys)} replies aside: {entry.fault.evidence}"
    return entry.text
