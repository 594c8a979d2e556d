"""One model of a run, with its server, its journal and the way in which it is asked."""

import heapq
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from sealbench.base.faults import Fault, Role
from sealbench.base.progress import Notice
from sealbench.base.storage import Record, write_atomically
from sealbench.base.text import without_home
from sealbench.endpoint.acceptance import tokens_at_most, unsupported_field
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.inspection import Observation, observe, prompt_tokens
from sealbench.endpoint.messages import images_in, png_pixels, text_of
from sealbench.endpoint.reply import Reply
from sealbench.records.folder import JOURNAL, PROFILE
from sealbench.records.journal import Journal, Noted, Observed
from sealbench.records.migration import upgraded_session
from sealbench.records.plan import ManagedModel, ModelSpec
from sealbench.records.provenance import Learned, ServerFacts, Session
from sealbench.records.request import CAP_FIELDS, Refusable, RequestFacts, as_recorded
from sealbench.run.attempts import model_changes, numbered, refuse_other_model
from sealbench.run.backends import Backend, EndpointBackend
from sealbench.run.control import Context
from sealbench.run.managed import ManagedBackend
from sealbench.run.retries import RetryingClient
from sealbench.run.slots import Demand
from sealbench.suites.cases import SampleId
from sealbench.suites.dialogue import Turn
from sealbench.suites.registry import is_built_in
from sealbench.suites.suite import Suite
from sealbench_profiles import RequestSettings, ServerDidNotStart

CHARACTERS_PER_TOKEN = 2  # logs are dense, and an overflow would leave the case pending
COUNTED_PROMPTS = 100
COUNTED_TOKENS = 1_600_000
SMALLEST_REQUEST_CAP = 1024
PIXELS_PER_TOKEN = 32 * 32  # only to choose the prompts that the server counts


@dataclass
class ContextRequirement:
    """How much context a suite needs of one server."""

    turns: Callable[[], Iterable[Turn]]  # those that are known before any reply
    later_tokens: int  # what replies may add to them
    # The rest is known once it is measured.
    prompt_tokens: int | None = None  # of the longest prompt
    counted: bool = False  # by the server, and not estimated

    def bound(self) -> int | None:
        """Estimate the longest prompt before any server is up. None where it may yet grow."""
        longest = 0
        for turn in self.turns():
            if self.later_tokens or turn.later_tokens or turn.fields or images_in(turn.messages):
                return None
            longest = max(longest, len(text_of(turn.messages).encode(errors="replace")))
        return tokens_at_most(longest)

    def measure(self, count: Callable[[Turn], int | None]) -> int:
        def estimate(turn: Turn) -> int:
            return tokens_at_most(len(text_of(turn.messages))) + turn.later_tokens

        def with_images(turn: Turn) -> int:
            pixels = sum(map(png_pixels, images_in(turn.messages)))
            return estimate(turn) + pixels // PIXELS_PER_TOKEN

        longest = heapq.nlargest(COUNTED_PROMPTS, self.turns(), key=with_images)
        some = longest[: 1 + COUNTED_TOKENS // (with_images(longest[0]) + 1)]
        counts = [n + turn.later_tokens for turn in some if (n := count(turn)) is not None]
        self.prompt_tokens = max(counts, default=max(map(estimate, longest))) + self.later_tokens
        self.counted = bool(counts) and not (self.later_tokens or longest[0].later_tokens)
        return self.prompt_tokens


class ModelHandle:
    """Builds one model's requests, and records its conditions. It is that model's ReplySource."""

    def __init__(
        self,
        role: Role,
        specs: Mapping[Role, ModelSpec],
        suite: Suite,
        folder: Path,
        context: Context,
    ) -> None:
        spec = self.spec = specs[role]
        self.role, self.roles, self.suite = role, [r for r in specs if specs[r] == spec], suite
        sharing = [r for r in specs if specs[r].model == spec.model]  # one server, and its log
        self.folder = folder if self.role == "model" else folder / self.role
        self.context = context
        sees = any(map(suite.shows_images, sharing))
        self.backend: Backend = (
            context.host.backend(spec.model, spec.label, sharing[0], sees, context.on_event)
            if isinstance(spec.model, ManagedModel)
            else EndpointBackend(spec.model, spec.label, context.on_event)
        )
        self.observed = False  # it has proved to be the run's model
        self._refused = list(spec.request.refused)

    def open(self, stack: ExitStack, began_as: Sequence[Session] = ()) -> None:
        """Open the journal. `began_as` is the model that answered an earlier suite of the run."""
        self.folder.mkdir(parents=True, exist_ok=True)
        upgrade = partial(upgraded_session, planned=_shareable(self.spec.request))
        served_as = began_as[-1].model.served_as if began_as else None
        self.journal = stack.enter_context(
            closing(Journal(self.folder / JOURNAL, upgrade, served_as))
        )
        self.began_as = began_as
        self.reconnect()
        stack.callback(self.backend.close)
        stack.callback(lambda: self.client.close())
        # Keep the run's date, and the fields that this server was found to refuse.
        for past in (*began_as, *self.journal.sessions):
            if isinstance(self.backend, ManagedBackend):
                self.backend.date = (
                    past.server.settings and past.server.settings.date
                ) or self.backend.date
            elif past.model.label == self.spec.label and past.request and past.request.refused:
                self._refused = list(past.request.refused)

    def reconnect(self) -> None:
        """Take a new client, which knows nothing of the server's speed or its jams."""
        self.client = RetryingClient(self.spec.label, self.backend, self.journal, self.context)

    def expect(self, needed: ContextRequirement, samples: int) -> None:
        """Tell our own server what the suite will ask of it."""
        if isinstance(self.backend, ManagedBackend):
            concurrency, suite = self.context.limits.concurrency, self.suite
            # An outside suite may take more turns than it says.
            declared = is_built_in(suite.name) or type(suite).ask is Suite.ask
            prompt = needed.bound() if declared and concurrency != 1 else None
            cap = self.spec.request.settings.max_tokens or suite.max_tokens
            self.backend.demand = Demand(
                concurrency, samples, prompt, cap, self.context.more_suites
            )

    def start(self) -> Fault | None:
        if failed := self.backend.start():
            return failed.of(self.role)
        if isinstance(self.backend, ManagedBackend):
            profile = self.backend.as_run().model_copy(
                update={"request": self.spec.request.settings}
            )
            write_atomically(self.folder / PROFILE, profile.as_toml().encode())
        return None

    def apply(self, changes: Record) -> None:
        """Change the settings of our own server, or else those of the request."""
        if isinstance(self.backend, ManagedBackend):
            self.backend.settings = self.backend.settings.changed(**changes)
            self.spec = self.spec.with_settings(self.backend.settings)
        else:
            self.spec = self.spec.asked_with(RequestSettings(**changes))

    @property
    def request(self) -> RequestFacts:
        """The request of the stored replies, as a bundle may hold it."""
        sessions = self.journal.sessions
        return (sessions[-1].request if sessions else None) or _shareable(self._to_send)

    @property
    def served_as(self) -> str | None:
        return self.journal.served_model

    @property
    def server(self) -> ServerFacts:
        return self.journal.sessions[-1].server if self.journal.sessions else ServerFacts()

    def tries(self, sample_id: SampleId, turn: str) -> list[Exchange]:
        return self.journal.tries(sample_id.turn_key(turn))

    def body(self, turn: Turn, draw: object, epoch: int) -> Record:
        """Build the request for a turn. `draw` names it, so that it gets a seed of its own."""
        return request_body(self._to_send, self.server, self.suite, turn, draw, epoch)

    def drop_refused_field(self, found: Fault, body: Record) -> bool:
        """Leave out or rename a field that the server says it does not take, if there is one."""
        sent: list[Refusable] = [name for name in get_args(Refusable) if name in body]
        name = unsupported_field(found, sent)
        both_caps = name in CAP_FIELDS and set(CAP_FIELDS) & set(self._refused)
        chosen = name in self.spec.request.settings.given and name not in CAP_FIELDS
        if name is None or both_caps or chosen or name in self._refused:
            return False
        self._refused.append(name)
        instead = "its other name is sent" if name in CAP_FIELDS else "it is left out"
        self.journal.append(Noted(text=(text := f"the server refuses {name}, so {instead}")))
        self.context.on_event(Notice(text))
        return True

    def learn(self, **found: object) -> None:
        """Record what the server's replies have shown of it."""
        last = self.journal.sessions[-1]
        if (learned := last.server.learned.but(**found)) != last.server.learned:
            self.journal.append(Observed(session=last.with_server(learned=learned)))

    def observe(self, needed: ContextRequirement) -> Observation:
        """Look at the server, and record its conditions. Changed ones begin a new attempt."""
        client, suite, request = self.backend.client, self.suite, self._to_send
        observed = observe(client, self.spec.label)
        # Observing is the first use of the model, which is when a full GPU gives way.
        if observed.output_cap is None and (last_words := self.backend.crash_report()):
            raise ServerDidNotStart(f"llama-server died at its first request: {last_words}")

        def count(turn: Turn) -> int | None:
            body = {"messages": list(turn.messages), **request.fields(suite, turn)}
            return prompt_tokens(client, observed, body)

        tokens, cap = needed.measure(count), suite.max_tokens
        if isinstance(self.backend, ManagedBackend) and self.backend.make_room_for(tokens):
            if failed := self.start():
                raise ServerDidNotStart(failed.evidence)
            return self.observe(needed)
        if cap and observed.context:
            cap = min(cap, max(observed.context - tokens, SMALLEST_REQUEST_CAP))
        if cap and (observed.output_cap or 0) > 0:
            cap = min(cap, observed.output_cap or cap)
        first = next(iter(needed.turns()))
        request = request.without_usual_values(suite, first)
        sent = without_home(as_recorded(request.fields(suite, first, cap)))
        asked = {"request": _shareable(request), "prompt_version": suite.prompt_version}
        session = self.backend.describe(observed).but(**asked)
        at_once = self.backend.capacity() or self.context.limits.concurrency or observed.slots
        self._record(session.with_server(request_cap=cap, sent=sent, concurrency=at_once))
        return observed

    def _record(self, session: Session) -> None:
        if other_model := model_changes(self.began_as, session):
            refuse_other_model(other_model)
        session, changed = numbered(self.journal, session, same_model=self.role == "model")
        if changed and self.journal.has_answers:
            whose = "" if self.role == "model" else f" of the {self.role}"
            text = f"Attempt {session.attempt}{whose}, with another {', '.join(changed)}."
            self.context.on_event(
                Notice(f"{text} Other attempts' replies are kept, but not scored.")
            )
        earlier = [past for past in self.journal.sessions if past.attempt == session.attempt]
        session = session.with_server(learned=earlier[-1].server.learned if earlier else Learned())
        if session not in self.journal.sessions[-1:]:
            self.journal.append(Observed(session=session))
        self.observed = True

    @property
    def _to_send(self) -> RequestFacts:
        """A setting that the user chose is never left out, whatever the server refuses."""
        chosen = self.spec.request.settings.given.keys() - CAP_FIELDS
        refused = [name for name in self._refused if name not in chosen]
        return self.spec.request.but(refused=refused)


def _shareable(request: RequestFacts) -> RequestFacts:
    return RequestFacts(**without_home(request.model_dump()))


def request_body(
    request: RequestFacts, server: ServerFacts, suite: Suite, turn: Turn, draw: object, epoch: int
) -> Record:
    body = {"messages": list(turn.messages), **request.fields(suite, turn, server.request_cap)}
    seed = request.seed(server.fixed_seed, epoch, turn, draw)
    return body if seed is None else body | {"seed": seed}


def with_thoughts(turn: Turn, replies: Sequence[Reply], server: ServerFacts) -> Turn:
    """Send reasoning back with its tool calls, for the template. The oldest goes if it must."""
    messages = list(turn.messages)
    places = [number for number, message in enumerate(messages) if message.get("tool_calls")]
    calling = [reply for reply in replies if reply.tool_calls]
    if not (places and calling):
        return turn
    room = float("inf")
    if context := server.observed.context:
        spare = context - (server.cap or FAIR_ROOM_TOKENS)
        room = CHARACTERS_PER_TOKEN * spare - len(json.dumps([messages, turn.fields]))
    for place, reply in zip(reversed(places), reversed(calling), strict=False):
        room -= len(reply.reasoning)
        if room < 0:
            break
        thought = {reply.reasoning_field: reply.reasoning} if reply.reasoning_field else {}
        details = {"reasoning_details": reply.reasoning_details} if reply.reasoning_details else {}
        messages[place] = {**messages[place], **thought, **details}
    return replace(turn, messages=messages)
