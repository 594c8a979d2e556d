"""Preflight on the server: its limits, and the shape of its replies to our own text."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from sealbench.endpoint.acceptance import FEWEST_KEPT_TOKENS, says_out_of_memory
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS
from sealbench.endpoint.inspection import LLAMA_CPP, UNBOUNDED, Observation, rendered_prompt
from sealbench.endpoint.marks import open_thought
from sealbench.events import OnEvent, Progress
from sealbench.faults import Failure, Fault, Role, fault
from sealbench.gates import model_checks
from sealbench.gates.demand import Need
from sealbench.gates.probes import (
    COPY,
    HARD,
    JSON_MODE,
    PLAIN,
    SENTENCE,
    SENTENCE_PROMPT,
    TOKEN,
    TOKEN_PROMPT,
    Prober,
)
from sealbench.gates.result import Check, judged, unknown
from sealbench.request import cap_in
from sealbench.runs.targets import ManagedTarget, ModelSwapped, Target
from sealbench.suites.dialogue import Probe, Turn
from sealbench.text import duration, without_home
from sealbench_profiles import ServerDidNotStart

UNBOUNDED_PROBE_CAP = 512
ONE_TOKEN_WORDS = ("the", "of", "and", "to", "in", "is", "it")
VAGUE_REFUSALS = ("rejected", "server_error")


@dataclass
class ServerChecks:
    roles: Sequence[Role]
    target: Target
    prober: Prober
    observe: Callable[[], tuple[Observation, Need]]  # also records what it sees
    on_event: OnEvent
    observed: Observation = field(default_factory=Observation)
    started: bool = False
    tokens_read: int = 0

    def run(self, force: bool) -> Iterator[Check]:
        """Ends early once nothing more can be learned from the server."""
        if isinstance(self.target, ManagedTarget):
            self.target.close()  # an earlier attempt's server would hold the card
            yield (memory := model_checks.memory(self.target))
            if not memory.passed and not force:
                return
        try:
            self.target.start()
            self.observed, need = self.observe()
        except ServerDidNotStart as error:
            yield judged("server", start_fault(error), "")
            return
        self.started = True
        if isinstance(self.target, ManagedTarget):
            yield model_checks.device(self.target)
        prober = self.prober
        plain = self._probe(PLAIN, prober.plain(TOKEN_PROMPT), TOKEN, json_mode=False)
        if self.observed.context is None and prober.replies:
            self.observed, need = self.observe()  # a model may load only when it is first asked
        if prober.replies or self.observed.software:
            yield model_checks.identity(self.target, self.observed)
            framings = (prober.suite.framed("", role) for role in self.roles)
            yield model_checks.template(self.target, self.observed, framings)
            yield from (self._bound(), self._context(need))
        yield plain
        if _no_reply(plain):
            return
        for check in self._other_probes():
            yield check
            if _no_reply(check):
                return
        yield from (self._reasoning(), self._speed())

    def _other_probes(self) -> Iterator[Check]:
        suite, first = self.prober.suite, self.roles[0]
        yield self._probe(COPY, self.prober.plain(SENTENCE_PROMPT), SENTENCE, json_mode=False)
        for role in self.roles:
            turn = suite.framed(TOKEN_PROMPT, role)
            name = JSON_MODE if role == first else f"request as the {role}"
            yield self._blame_field(self._probe(name, turn, TOKEN), turn)
            if role == first:
                yield self._probe(HARD, suite.framed(suite.hard_probe, role))
            yield from map(self._suites_probe, suite.probes(role))

    def _suites_probe(self, probe: Probe) -> Check:
        check = self._probe(probe.name, probe.turn)
        if check.fault and check.fault.cause in VAGUE_REFUSALS:
            return judged(probe.name, fault(probe.cause_if_rejected, check.evidence), "")
        if not check.passed:
            return check
        return judged(probe.name, probe.check(self.prober.replies[probe.name]), probe.proves)

    @property
    def cap(self) -> int | None:
        """A limit in the request overrides the server's."""
        return cap_in(self.prober.request(self.prober.plain(""))) or self.observed.output_cap

    def _probe(
        self, name: str, turn: Turn, known: str | None = None, json_mode: bool = True
    ) -> Check:
        self.on_event(Progress(f"Preflight: {name}"))
        prober, unbounded = self.prober, self.cap == UNBOUNDED
        prober.stand_in_cap = UNBOUNDED_PROBE_CAP if unbounded else None
        prober.cap = prober.asker.patience.cap = None if unbounded else self.cap
        return prober.probe(name, turn, known, json_mode)

    def _blame_field(self, check: Check, turn: Turn) -> Check:
        """The plain request passed, so the system message or JSON mode is what was refused."""
        if not check.fault or check.fault.cause not in VAGUE_REFUSALS:
            return check
        if not self.prober.request(turn).get("response_format"):
            has_system = turn.messages[0]["role"] == "system"
            found = fault("no_system_role", f"only with a system message: {check.evidence}")
            return judged(check.name, found, "") if has_system else check
        if _no_reply(self._probe("system message", turn, json_mode=False)):
            cause, part = "no_system_role", "a system message"
        else:
            cause, part = "json_mode_rejected", "response_format json_object"
        return judged(check.name, fault(cause, f"only with {part}: {check.evidence}"), "")

    def _bound(self) -> Check:
        if self.cap is None:
            return unknown("output cap", "its output cap")
        evidence = "the server has no output cap, and upstream's request sets none"
        found = fault("unbounded", evidence) if self.cap == UNBOUNDED else None
        return judged("output cap", found, f"{self.cap} tokens")

    def _context(self, need: Need) -> Check:
        tokens, context = need.prompt_tokens, self.observed.context
        self.prober.asker.patience.prompt_tokens = tokens
        if context is None:
            return self._long_prompt(tokens) or unknown("context", "its context size")
        room = max(self.cap or 0, 0) or FAIR_ROOM_TOKENS
        evidence = (
            f"the longest prompt ({'' if need.counted else 'about '}{tokens} tokens) and "
            f"{room} for the reply need {tokens + room}; a slot holds {context}"
        )
        if tokens + room > context:
            return judged("context", fault("context_too_small", evidence), "")
        # llama-server refuses a prompt that is too long. Others may cut it without a word.
        read = None if self.observed.software == LLAMA_CPP else self._long_prompt(tokens)
        return read if read and not read.passed else judged("context", None, evidence)

    def _long_prompt(self, tokens: int) -> Check | None:
        """A server shows its context by how much it reads of a known length."""
        if tokens < 2 * FEWEST_KEPT_TOKENS or not self.prober.replies:
            return None
        # A start that is new each time keeps a prompt cache from lowering the count.
        filler = " ".join([str(time.time_ns()), *islice(cycle(ONE_TOKEN_WORDS), tokens)])
        turn = self.prober.plain(f"{filler}\n\n{TOKEN_PROMPT}")
        check = self._probe("context", turn, json_mode=False)
        if "context" not in self.prober.replies:
            return check
        read = self.prober.replies["context"].prompt_tokens or 0
        if read < FEWEST_KEPT_TOKENS:
            return None
        self.tokens_read = tokens if read >= tokens else 0
        evidence = f"of a prompt of at least {tokens} tokens, the server read {read}"
        return judged("context", fault("prompt_cut", evidence) if read < tokens else None, evidence)

    def _reasoning(self) -> Check:
        replies = self.prober.replies
        thought = [name for name, reply in replies.items() if reply.thought]
        evidence = f"{len(thought)} of {len(replies)} probes had their reasoning set apart"
        if not thought:
            return judged("reasoning", self._missing_thought(evidence), evidence)
        # The first two hold the same text, so only the suite's framing tells them apart.
        plain, framed = (name in thought for name in (PLAIN, JSON_MODE))
        is_framed = self.prober.suite.framed("", self.roles[0]) != self.prober.plain("")
        if framed or not (plain and is_framed):
            return judged("reasoning", None, evidence)
        always = " always" * (HARD in thought)
        evidence = (
            f"the model thinks on plain requests, but not{always} on this suite's, "
            "so it may answer the cases without thinking"
        )
        return Check(name="reasoning", passed=True, evidence=evidence, warning=True)

    def _missing_thought(self, evidence: str) -> Fault | None:
        request = self.prober.request(self.prober.plain(TOKEN_PROMPT), json_mode=False)
        tag = open_thought(rendered_prompt(self.target.client, self.observed, request) or "")
        # The server finds a model's tags only in a template that shows this field.
        if tag and "reasoning_content" not in (self.observed.chat_template or ""):
            return fault("open_thought", f"the template opens {tag!r}, but {evidence}", tag)
        turned_off = request.get("reasoning_effort") == "none" or (
            request.get("chat_template_kwargs", {}).get("enable_thinking") is False
        )
        if (
            isinstance(self.target, ManagedTarget)
            and self.target.settings.thinks
            and not turned_off
        ):
            return fault("no_reasoning", f"the profile says that it thinks, but {evidence}")
        return None

    def _speed(self) -> Check:
        patience = self.prober.asker.patience
        if patience.tokens_per_second is None or patience.longest_reply_seconds is None:
            return unknown("speed", "token counts")
        evidence = f"{patience.tokens_per_second:.1f} tokens a second"
        if patience.cap:
            evidence += f", so a case may take {duration(patience.longest_reply_seconds)}"
        evidence += f"; the timeout is {duration(patience.timeout)}"
        too_slow = patience.cap and patience.longest_reply_seconds > patience.timeout
        return judged("speed", fault("too_slow", evidence) if too_slow else None, evidence)


def start_fault(error: ServerDidNotStart) -> Fault:
    cause = "out_of_memory" if says_out_of_memory(str(error)) else "did_not_start"
    cause = "model_changed" if isinstance(error, ModelSwapped) else cause
    return fault(cause, without_home(str(error)))


def _no_reply(check: Check) -> bool:
    found = check.fault
    return found is not None and (
        found.failure is Failure.ENDPOINT or found.cause in ("timeout", "content_parts")
    )
