"""Preflight on the server: its limits, and the shape of its replies to our own text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import cast

from sealbench.endpoint.acceptance import FEWEST_KEPT_TOKENS, says_out_of_memory
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS, diagnose
from sealbench.endpoint.inspection import UNBOUNDED, Observation
from sealbench.endpoint.reply import Reply
from sealbench.events import OnEvent, Progress
from sealbench.faults import Failure, Fault, Role, fault
from sealbench.gates import model_checks
from sealbench.gates.demand import Need
from sealbench.gates.result import Check, judged, unknown
from sealbench.runs.asker import Asker
from sealbench.runs.journal import PROBE
from sealbench.runs.targets import ManagedTarget, Target
from sealbench.storage import Record
from sealbench.suites.dialogue import Probe, Turn, user_says
from sealbench.suites.suite import Suite
from sealbench.text import duration, quote, without_home
from sealbench_profiles import ServerDidNotStart

TOKEN = "PREFLIGHT_OK"
TOKEN_PROMPT = f"Reply with this word and nothing else: {TOKEN}"
PLAIN, JSON_MODE, HARD = "plain request", "benchmark request", "hard prompt"
UNBOUNDED_PROBE_CAP = 512
ONE_TOKEN_WORDS = ("the", "of", "and", "to", "in", "is", "it")
VAGUE_REFUSALS = ("rejected", "server_error")
TOO_LONG = ("context_too_small", "prompt_cut")


@dataclass
class ServerChecks:
    suite: Suite
    roles: Sequence[Role]
    target: Target
    asker: Asker
    body: Callable[[Turn], Record]
    observe: Callable[[], tuple[Observation, Need]]  # also records what it sees
    on_event: OnEvent
    observed: Observation = field(default_factory=Observation)
    started: bool = False
    _replies: list[Reply] = field(default_factory=list)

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
        plain = self._probe(PLAIN, self._plain_request(), TOKEN)
        if self.observed.context is None and self._replies:
            self.observed, need = self.observe()  # a model may load only when it is first asked
        if self._replies or self.observed.software:
            yield model_checks.identity(self.target, self.observed)
            framings = (self.suite.framed("", role) for role in self.roles)
            yield model_checks.template(self.target, self.observed, framings)
            yield from (self._bound(), self._context(need))
        yield plain
        if _no_reply(plain):
            return
        for check in self._suites_requests():
            yield check
            if _no_reply(check):
                return
        yield from (self._reasoning(), self._speed())

    def _suites_requests(self) -> Iterator[Check]:
        suite, first = self.suite, self.roles[0]
        for role in self.roles:
            request = self.body(suite.framed(TOKEN_PROMPT, role))
            name = JSON_MODE if role == first else f"request as the {role}"
            yield self._blame_field(self._probe(name, request, TOKEN), request)
            if role == first:
                yield self._probe(HARD, self.body(suite.framed(suite.hard_probe, role)), None)
            yield from map(self._suites_probe, suite.probes(role))

    def _suites_probe(self, probe: Probe) -> Check:
        check = self._probe(probe.name, self.body(probe.turn), None)
        if check.fault and check.fault.cause in VAGUE_REFUSALS:
            return judged(probe.name, fault(probe.cause_if_rejected, check.evidence), "")
        if not check.passed:
            return check
        return judged(probe.name, probe.check(self._replies[-1]), probe.proves)

    @property
    def cap(self) -> int | None:
        """A limit in the request overrides the server's."""
        request = self._plain_request()
        own = request.get("max_completion_tokens", request.get("max_tokens"))
        return cast(int | None, own or self.observed.output_cap)

    def _plain_request(self, prompt: str = TOKEN_PROMPT) -> Record:
        """JSON mode can hide a leak, by forbidding the thought."""
        request = self.body(Turn([user_says(prompt)], self.roles[0]))
        return {name: value for name, value in request.items() if name != "response_format"}

    def _probe(self, name: str, request: Record, token: str | None) -> Check:
        self.on_event(Progress(f"Preflight: {name}"))
        if self.cap == UNBOUNDED:
            request = {**request, "max_tokens": UNBOUNDED_PROBE_CAP}
        elif self.cap:
            self.asker.patience.cap = self.cap
        reply = self.asker.ask(PROBE + name, request)
        if isinstance(reply, Fault):
            return judged(name, reply, "")
        self._replies.append(reply)
        json_mode = bool(request.get("response_format"))
        tested = self.roles[0] == "model"
        well_formed = not json_mode or (tested and self.suite.well_formed(reply.content))
        found = diagnose(reply, json_mode, well_formed, may_call="tools" in request).fault
        if found and found.cause == "unparsable" and not tested:
            found = None  # its form is that of a verdict, which no probe asks for
        content = reply.content or ""
        if found is None and token and token not in content:
            found = fault("wrong", f"a clean reply, but without {token}: {quote(content)}")
        return judged(name, found, f"clean final content: {quote(content, 60)}")

    def _blame_field(self, check: Check, request: Record) -> Check:
        """The plain request passed, so the system message or JSON mode is what was refused."""
        if not check.fault or check.fault.cause not in VAGUE_REFUSALS:
            return check
        if not request.get("response_format"):
            has_system = request["messages"][0]["role"] == "system"
            found = fault("no_system_role", f"only with a system message: {check.evidence}")
            return judged(check.name, found, "") if has_system else check
        without_json = {k: v for k, v in request.items() if k != "response_format"}
        if _no_reply(self._probe("system message", without_json, None)):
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
        self.asker.patience.prompt_tokens = tokens
        if context is None:
            return self._long_prompt(tokens)
        room = max(self.cap or 0, 0) or FAIR_ROOM_TOKENS
        evidence = (
            f"the longest prompt ({'' if need.counted else 'about '}{tokens} tokens) and "
            f"{room} for the reply need {tokens + room}; a slot holds {context}"
        )
        fits = tokens + room <= context
        return judged("context", None if fits else fault("context_too_small", evidence), evidence)

    def _long_prompt(self, tokens: int) -> Check:
        """A server that hides its context shows it by how much it reads of a known length."""
        if tokens < 2 * FEWEST_KEPT_TOKENS or not self._replies:
            return unknown("context", "its context size")
        filler = " ".join(islice(cycle(ONE_TOKEN_WORDS), tokens))
        check = self._probe("context", self._plain_request(f"{filler}\n\n{TOKEN_PROMPT}"), None)
        if check.fault and (_no_reply(check) or check.fault.cause in TOO_LONG):
            return check
        read = self._replies[-1].prompt_tokens or 0
        if read < FEWEST_KEPT_TOKENS:
            return unknown("context", "its context size")
        evidence = f"of a prompt of at least {tokens} tokens, the server read {read}"
        return judged("context", fault("prompt_cut", evidence) if read < tokens else None, evidence)

    def _reasoning(self) -> Check:
        thought = sum(reply.thought for reply in self._replies)
        evidence = f"{thought} of {len(self._replies)} probes had their reasoning set apart"
        must_think = isinstance(self.target, ManagedTarget) and self.target.settings.thinks
        found = fault("no_reasoning", f"the profile says that it thinks, but {evidence}")
        return judged("reasoning", found if must_think and not thought else None, evidence)

    def _speed(self) -> Check:
        patience = self.asker.patience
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
    return fault(cause, without_home(str(error)))


def _no_reply(check: Check) -> bool:
    found = check.fault
    return found is not None and (found.failure is Failure.ENDPOINT or found.cause == "timeout")
