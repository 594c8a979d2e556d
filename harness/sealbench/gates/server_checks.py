"""Preflight on the server: its limits, and the shape of its replies to our own text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import cast

from sealbench.cases import Slot
from sealbench.endpoint.acceptance import FEWEST_KEPT_TOKENS, says_out_of_memory
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS, diagnose
from sealbench.endpoint.inspection import UNBOUNDED, Observation, prompt_tokens
from sealbench.endpoint.reply import Reply
from sealbench.events import OnEvent, Progress
from sealbench.faults import Failure, Fault, fault
from sealbench.gates import model_checks
from sealbench.gates.result import Check, judged, unknown
from sealbench.runs.asker import Asker
from sealbench.runs.journal import PROBE
from sealbench.runs.plan import Plan
from sealbench.runs.targets import ManagedTarget, Target
from sealbench.storage import Record
from sealbench.text import duration, quote, without_home
from sealbench_profiles import ServerDidNotStart

TOKEN = "PREFLIGHT_OK"
TOKEN_PROMPT = f"Reply with this word and nothing else: {TOKEN}"
PLAIN, JSON_MODE, HARD = "plain request", "benchmark request", "hard prompt"
UNBOUNDED_PROBE_CAP = 512
COUNTED_PROMPTS = 100
ONE_TOKEN_WORDS = ("the", "of", "and", "to", "in", "is", "it")
TOO_LONG = ("context_too_small", "prompt_cut")


@dataclass
class ServerChecks:
    plan: Plan
    slots: list[Slot]
    target: Target
    asker: Asker
    observe: Callable[[], Observation]  # also records what it sees
    on_event: OnEvent
    observed: Observation = field(default_factory=Observation)
    started: bool = False
    longest_prompt: int | None = None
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
            self.observed = self.observe()
        except ServerDidNotStart as error:
            cause = "out_of_memory" if says_out_of_memory(str(error)) else "did_not_start"
            yield judged("server", fault(cause, without_home(str(error))), "")
            return
        self.started = True
        if isinstance(self.target, ManagedTarget):
            yield model_checks.device(self.target)
        plain = self._probe(PLAIN, self._plain_request(), TOKEN)
        if self.observed.context is None and self._replies:
            self.observed = self.observe()  # a model may load only when it is first asked
        if self._replies or self.observed.software:
            yield model_checks.identity(self.target, self.observed)
            yield model_checks.template(self.target, self.observed, self.plan.cases.suite)
            yield from (self._bound(), self._context())
        yield plain
        if _no_reply(plain):
            return
        for name, prompt, token in (
            (JSON_MODE, TOKEN_PROMPT, TOKEN),
            (HARD, self.plan.cases.suite.hard_probe, None),
        ):
            request = self.plan.request.for_prompt(self.plan.cases.suite, prompt)
            check = self._blame_field(self._probe(name, request, token), request)
            yield check
            if _no_reply(check):
                return
        yield from (self._reasoning(), self._speed())

    @property
    def cap(self) -> int | None:
        """A limit in the request overrides the server's."""
        return cast(int | None, self._fields.get("max_completion_tokens", self.observed.output_cap))

    @property
    def _fields(self) -> Record:
        return self.plan.request.fields(self.plan.cases.suite)

    def _plain_request(self, prompt: str = TOKEN_PROMPT) -> Record:
        """JSON mode can hide a leak, by forbidding the thought."""
        fields = {k: v for k, v in self._fields.items() if k != "response_format"}
        return {"messages": [{"role": "user", "content": prompt}], **fields}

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
        well_formed = not json_mode or self.plan.cases.suite.well_formed(reply.content)
        found = diagnose(reply, json_mode, well_formed).fault
        content = reply.content or ""
        if found is None and token and token not in content:
            found = fault("wrong", f"a clean reply, but without {token}: {quote(content)}")
        return judged(name, found, f"clean final content: {quote(content, 60)}")

    def _blame_field(self, check: Check, request: Record) -> Check:
        """The plain request passed, so the system message or JSON mode is what was refused."""
        vague = check.fault and check.fault.cause in ("rejected", "server_error")
        if check.name != JSON_MODE or not vague or not request.get("response_format"):
            return check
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

    def _context(self) -> Check:
        cases, context = self.plan.cases, self.observed.context
        first_pass = [slot for slot in self.slots if slot.epoch == 0]
        first_pass.sort(key=lambda slot: -len(cases.suite.prompt(cases.records[slot.record])))
        requests = [self.plan.request.for_case(cases, s) for s in first_pass[:COUNTED_PROMPTS]]
        counts = [prompt_tokens(self.target.client, self.observed, request) for request in requests]
        counted = [tokens for tokens in counts if tokens is not None]
        characters = sum(len(message["content"]) for message in requests[0]["messages"])
        # Without a tokenizer to ask, assume dense code: a cut prompt would be a wrong score.
        self.longest_prompt = max(counted) if counted else characters * 10 // 25
        self.asker.patience.prompt_tokens = self.longest_prompt
        if context is None:
            return self._long_prompt(self.longest_prompt)
        room = max(self.cap or 0, 0) or FAIR_ROOM_TOKENS
        evidence = (
            f"the longest prompt ({'' if counted else 'about '}{self.longest_prompt} tokens) and "
            f"{room} for the reply need {self.longest_prompt + room}; a slot holds {context}"
        )
        fits = self.longest_prompt + room <= context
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


def _no_reply(check: Check) -> bool:
    found = check.fault
    return found is not None and (found.failure is Failure.ENDPOINT or found.cause == "timeout")
