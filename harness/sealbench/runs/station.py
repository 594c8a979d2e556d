"""One model that a run talks to, with its server and its own journal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from sealbench.endpoint.inspection import Observation, observe
from sealbench.events import Notice, OnEvent
from sealbench.faults import Fault, Role
from sealbench.gates.demand import Demand, Need
from sealbench.gates.result import Check
from sealbench.gates.server_checks import ServerChecks, start_fault
from sealbench.results.provenance import Session
from sealbench.runs.asker import Asker
from sealbench.runs.conditions import model_changes, numbered, refuse_other_model
from sealbench.runs.folder import JOURNAL
from sealbench.runs.journal import Journal, Observed
from sealbench.runs.plan import Pacing, Player
from sealbench.runs.targets import ManagedTarget, make_target
from sealbench.storage import Record
from sealbench.suites.dialogue import Turn
from sealbench_profiles import ServerDidNotStart


class Station:
    def __init__(
        self,
        roles: Sequence[Role],
        player: Player,
        folder: Path,
        pacing: Pacing,
        on_event: OnEvent,
    ) -> None:
        self.roles, self.player, self.folder = list(roles), player, folder
        self.target = make_target(player, folder, on_event)
        self.server_checks: ServerChecks | None = None
        self.need: Need | None = None
        self.began_as: Sequence[Session] = ()  # in an earlier suite of the same run
        self.on_same_model: Callable[[], None] = lambda: None
        self._pacing, self._on_event = pacing, on_event
        self._loaded = False

    def open(self, stack: ExitStack) -> None:
        """The first thing that touches the folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.journal = stack.enter_context(closing(Journal(self.folder / JOURNAL)))
        self.asker = self._new_asker()
        stack.callback(self.close)

    def close(self) -> None:
        self.asker.stop()
        self.target.close()

    @property
    def managed(self) -> bool:
        return isinstance(self.target, ManagedTarget)

    @property
    def can_ask(self) -> bool:
        started = self.server_checks is None or self.server_checks.started
        return started and not self.asker.jammed

    @property
    def ready(self) -> bool:
        return self._loaded or not self.managed

    def unload(self) -> None:
        if self.managed:
            self.target.close()
            self._loaded = False

    def load(self) -> Fault | None:
        """Once more, after preflight."""
        try:
            self.target.start()
        except ServerDidNotStart as error:
            return start_fault(error).of(self.roles[0])
        self._loaded = True
        return None

    def capped(self, request: Record) -> Record:
        cap = self.journal.sessions[-1].server.request_cap if self.journal.sessions else None
        return {**request, "max_tokens": cap} if cap else request

    def preflight(self, demand: Demand, force: bool) -> Iterator[Check]:
        self.asker = self._new_asker()

        def body(turn: Turn) -> Record:
            return self.capped(self.player.request.body(demand.suite, turn))

        self.server_checks = ServerChecks(
            demand.suite,
            self.roles,
            self.target,
            self.asker,
            body,
            lambda: self._observe(demand),
            self._on_event,
        )
        role = self.roles[0]
        for check in self.server_checks.run(force):
            named = {
                "name": f"{role}'s {check.name}",
                "fault": check.fault and check.fault.of(role),
            }
            yield check if role == "model" else check.model_copy(update=named)
        self._loaded = self.server_checks.started

    def _new_asker(self) -> Asker:
        return Asker(self.player.label, self._pacing, self.target, self.journal, self._on_event)

    def _observe(self, demand: Demand) -> tuple[Observation, Need]:
        observed = observe(self.target.client, self.player.label)
        # Observing is the first use of the model, which is when a full card gives way.
        if observed.output_cap is None and (last_words := self.target.crash_report()):
            raise ServerDidNotStart(f"llama-server died at its first request: {last_words}")
        self.need = demand.measure(self.target.client, observed, self.player.request)
        session = self.target.describe(observed)
        server = session.server.model_copy(update={"request_cap": self.need.request_cap})
        earlier, tested = self.journal.sessions, "model" in self.roles
        request = None if tested else self.player.request
        session = session.model_copy(update={"server": server, "request": request})
        if other_model := model_changes(self.began_as, session):
            refuse_other_model(other_model)
        session, changed = numbered(self.journal, session, same_model=tested)
        if changed:
            whose = "" if tested else f" of the {self.roles[0]}"
            kept = " Other attempts' replies are kept, but not scored." * self.journal.has_answers
            text = f"Attempt {session.attempt}{whose}, with another {', '.join(changed)}.{kept}"
            self._on_event(Notice(text))
        self.on_same_model()
        if not earlier or session != earlier[-1]:
            self.journal.append(Observed(session=session))
        return observed, self.need
