"""One model that a run talks to, with its server and its own journal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import get_args

from sealbench.endpoint.acceptance import unsupported_field
from sealbench.endpoint.inspection import Observation, observe
from sealbench.events import Notice, OnEvent
from sealbench.faults import Fault, Role, fault
from sealbench.gates.demand import Demand, Need
from sealbench.gates.probes import COPY, PLAIN, Prober
from sealbench.gates.result import Check
from sealbench.gates.server_checks import ServerChecks, start_fault
from sealbench.request import CAP_FIELDS, Refusable, RequestFacts, as_recorded
from sealbench.results.migration import upgraded_session
from sealbench.results.provenance import Learned, Session
from sealbench.runs.asker import Asker
from sealbench.runs.conditions import model_changes, numbered, refuse_other_model
from sealbench.runs.folder import JOURNAL
from sealbench.runs.journal import Journal, Noted, Observed
from sealbench.runs.plan import Pacing, Player, RemoteModel
from sealbench.runs.targets import ManagedTarget, ModelSwapped, make_target
from sealbench.storage import Record
from sealbench.suites.dialogue import Turn
from sealbench.suites.suite import Suite
from sealbench.text import without_home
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
        self._loaded = self._probed_sound = False
        self._refused = list(player.request.refused)

    def open(self, stack: ExitStack) -> None:
        """The first thing that touches the folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        upgrade = partial(upgraded_session, planned=self.player.request)
        served_as = self.began_as[-1].model.served_as if self.began_as else None
        journal = Journal(self.folder / JOURNAL, upgrade, served_as)
        self.journal = stack.enter_context(closing(journal))
        self.asker = self._new_asker()
        stack.callback(self.close)
        for past in (*self.began_as, *journal.sessions):
            self._carry_over(past)

    def _carry_over(self, past: Session) -> None:
        """Keep the run's date, and the fields that this server was found to refuse."""
        model, settings = self.player.model, past.server.settings
        if isinstance(self.target, ManagedTarget) and settings and settings.date:
            self.target.date = settings.date
        same = isinstance(model, RemoteModel) and past.model.label == self.player.label
        if same and past.request and past.request.refused:
            self._refused = list(past.request.refused)

    def close(self) -> None:
        self.asker.stop()
        self.target.close()

    @property
    def request(self) -> RequestFacts:
        """As it is sent. A setting that the user chose is never left out."""
        chosen = self.player.request.settings.given.keys() - CAP_FIELDS
        refused = [name for name in self._refused if name not in chosen]
        return self.player.request.model_copy(update={"refused": refused})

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

    def body(self, suite: Suite, turn: Turn, draw: object, epoch: int = 0) -> Record:
        """The request for a turn. `draw` names it, so that it gets a seed of its own."""
        server, request = self.journal.sessions[-1].server, self.request
        body = {"messages": list(turn.messages), **request.fields(suite, turn, server.request_cap)}
        seed = request.seed(server.fixed_seed, epoch, turn, draw)
        return body if seed is None else body | {"seed": seed}

    def preflight(self, demand: Demand, last_epoch: int, force: bool) -> Iterator[Check]:
        """Probes are sent as in the last epoch, so that a server that refuses seeds says so now."""
        self.asker, role, self._loaded = self._new_asker(), self.roles[0], False
        body = partial(self.body, demand.suite, epoch=last_epoch)
        prober = Prober(demand.suite, role, self.asker, body, partial(self._adapt, demand))
        checks = self.server_checks = ServerChecks(
            self.roles, self.target, prober, partial(self._observe, demand), self._on_event
        )
        marks, sound = [], set()
        for check in checks.run(force):
            marks += [check.fault.mark] if force and check.fault and check.fault.mark else []
            sound |= {check.name} if check.passed else set()
            named = {
                "name": f"{role}'s {check.name}",
                "fault": check.fault and check.fault.of(role),
            }
            yield check if role == "model" else check.model_copy(update=named)
        self._loaded, self._probed_sound = checks.started, sound >= {PLAIN, COPY}
        if checks.started:
            known = self.journal.sessions[-1].server.learned
            self.learn(
                tokens_read=max(known.tokens_read, checks.tokens_read),
                leaked_marks=sorted({*known.leaked_marks, *marks})[:20],
            )

    def learn(self, **found: object) -> None:
        """Record what the server's replies have shown of it."""
        last = self.journal.sessions[-1]
        if (learned := last.server.learned.model_copy(update=found)) != last.server.learned:
            server = last.server.model_copy(update={"learned": learned})
            self.journal.append(Observed(session=last.model_copy(update={"server": server})))

    def identity_fault(self) -> Fault | None:
        """Whether the model, or the way it is served, has changed since preflight."""
        if isinstance(self.target, ManagedTarget):
            try:
                self.target.check_file()
            except ModelSwapped as error:
                return start_fault(error)
            return None
        changed = ", ".join(self.asker.server_changes()[0])
        return fault("model_changed", f"the server has another {changed}") if changed else None

    def probe_fault(self) -> Fault | None:
        """Whether a probe that the server passed at preflight now fails."""
        checks = self.server_checks
        return checks.prober.mid_run() if checks and self._probed_sound else None

    def _new_asker(self) -> Asker:
        return Asker(self.player.label, self._pacing, self.target, self.journal, self._on_event)

    def _adapt(self, demand: Demand, found: Fault, body: Record) -> bool:
        """During preflight, leave out or rename a field that the server says it does not take."""
        sent: list[Refusable] = [name for name in get_args(Refusable) if name in body]
        name = unsupported_field(found, sent)
        both_caps = name in CAP_FIELDS and set(CAP_FIELDS) & set(self._refused)
        chosen = name in self.player.request.settings.given and name not in CAP_FIELDS
        if name is None or both_caps or chosen or self._loaded or name in self._refused:
            return False
        self._refused.append(name)
        instead = "its other name is sent" if name in CAP_FIELDS else "it is left out"
        self.journal.append(Noted(text=(text := f"the server refuses {name}, so {instead}")))
        self._on_event(Notice(text))
        self._observe(demand)
        return True

    def _observe(self, demand: Demand) -> tuple[Observation, Need]:
        observed, request = observe(self.target.client, self.player.label), self.request
        # Observing is the first use of the model, which is when a full card gives way.
        if observed.output_cap is None and (last_words := self.target.crash_report()):
            raise ServerDidNotStart(f"llama-server died at its first request: {last_words}")
        self.need = demand.measure(self.target.client, observed, request)
        session, tested = self.target.describe(observed), "model" in self.roles
        first = next(iter(demand.turns()))
        request = request.without_usual_values(demand.suite, first)
        fields = request.fields(demand.suite, first, self.need.request_cap)
        asked = {
            "request_cap": self.need.request_cap,
            "sent": without_home(as_recorded(fields)),
            "concurrency": self._pacing.concurrency,
        }
        session = session.model_copy(
            update={
                "server": session.server.model_copy(update=asked),
                "request": RequestFacts(**without_home(request.model_dump())),
                "prompt_version": demand.suite.prompt_version,
            }
        )
        if other_model := model_changes(self.began_as, session):
            refuse_other_model(other_model)
        session, changed = numbered(self.journal, session, same_model=tested)
        if changed and self.journal.has_answers:
            whose = "" if tested else f" of the {self.roles[0]}"
            text = f"Attempt {session.attempt}{whose}, with another {', '.join(changed)}."
            self._on_event(Notice(f"{text} Other attempts' replies are kept, but not scored."))
        self.on_same_model()
        earlier = [past for past in self.journal.sessions if past.attempt == session.attempt]
        learned = earlier[-1].server.learned if earlier else Learned()
        server = session.server.model_copy(update={"learned": learned})
        session = session.model_copy(update={"server": server})
        if session not in self.journal.sessions[-1:]:
            self.journal.append(Observed(session=session))
        return observed, self.need
