"""The first gate: the verifier, each server's limits, and the shape of its replies."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice

from sealbench.base.errors import SandboxError
from sealbench.base.faults import Failure, Fault, fault, sandbox_fault
from sealbench.base.progress import OnStatus, Progress
from sealbench.base.text import duration
from sealbench.endpoint.acceptance import FEWEST_KEPT_TOKENS
from sealbench.endpoint.diagnosis import FAIR_ROOM_TOKENS
from sealbench.endpoint.inspection import LLAMA_CPP, UNBOUNDED, Observation, rendered_prompt
from sealbench.endpoint.marks import open_thought
from sealbench.records.gates import Check, check_of, unknown
from sealbench.records.request import cap_in
from sealbench.run import probes
from sealbench.run.control import in_background
from sealbench.run.managed import start_fault
from sealbench.run.probes import PLAIN, TOKEN, TOKEN_PROMPT, Prober
from sealbench.scoring.evaluation import toolchain_of
from sealbench.scoring.grading import Grader, audit, measure_baselines
from sealbench.suites.cases import Cases, SampleId
from sealbench.suites.dialogue import Probe, Turn
from sealbench.verifier.verifier import Verifier
from sealbench_profiles import ServerDidNotStart, reads_clock

UNBOUNDED_PROBE_CAP = 512
ONE_TOKEN_WORDS = ("the", "of", "and", "to", "in", "is", "it")
VAGUE_REFUSALS = ("rejected", "server_error")


class Preflight(Prober):
    """The checks of one model. Afterwards it knows what the model could do, for mid-run."""

    observed = Observation()
    started = False
    _sound = False  # the plain probes passed
    _tokens_read = 0

    def run(self, force: bool) -> Iterator[Check]:
        """Yield each check, and record what they show of the server."""
        self.model.reconnect()
        marks, checks = set(), []
        for check in self._checks(force):
            marks |= {check.fault.mark} if force and check.fault and check.fault.mark else set()
            checks.append(check)
            found = check.fault and check.fault.of(self.role)
            name = check.name if self.role == "model" else f"{self.role}'s {check.name}"
            yield check.but(name=name, fault=found)
        self._sound = probes.plain_probes_passed(checks)
        if self.started:
            known = self.model.server.learned
            self.model.learn(
                tokens_read=max(known.tokens_read, self._tokens_read),
                leaked_marks=sorted({*known.leaked_marks, *marks})[:20],
            )

    def identity_fault(self) -> Fault | None:
        """Check that neither the model nor the way it is served has changed since."""
        if self.model.backend.managed:
            return self.model.backend.file_fault()
        changed = ", ".join(self.model.client.server_changes()[0])
        return fault("model_changed", f"the server has another {changed}") if changed else None

    def probe_fault(self) -> Fault | None:
        """Check that the server still passes a probe that it passed before."""
        return self.mid_run() if self._sound else None

    def _checks(self, force: bool) -> Iterator[Check]:
        """Ends early once nothing more can be learned from the server."""
        backend = self.model.backend
        for check in backend.checks_before_start():
            yield check
            if check.passed is False and not force:
                return
        try:
            if (failed := self.model.start()) is None:
                self.observed = self.model.observe(self.needed)
        except ServerDidNotStart as error:
            failed = start_fault(error)
        if failed:
            yield check_of("server", failed)
            return
        self.started = True
        yield from backend.checks_after_start()
        plain = self._probe(PLAIN, self.plain(TOKEN_PROMPT), TOKEN, json_mode=False)
        if self.observed.context is None and self.replies:
            self.observed = self.model.observe(self.needed)  # a model may load only when asked
        if self.replies or self.observed.software:
            yield backend.identity_check(self.observed)
            yield from (self._template(), self._bound(), self._context())
        yield plain
        if _no_reply(plain):
            return
        for check in self._together(list(self._other_probes())):
            yield check
            if _no_reply(check):
                return
        yield from (self._reasoning(), self._speed())

    def _other_probes(self) -> Iterator[Callable[[], Check]]:
        suite, first = self.suite, self.role
        sentence = self.plain(probes.SENTENCE_PROMPT)
        yield partial(self._probe, probes.COPY, sentence, probes.SENTENCE, json_mode=False)
        for role in self.model.roles:
            name = probes.JSON_MODE if role == first else f"request as the {role}"
            yield partial(self._framed_probe, name, suite.framed(TOKEN_PROMPT, role))
            if role == first:
                yield partial(self._probe, probes.HARD, suite.framed(suite.hard_probe, role))
            yield from (partial(self._suites_probe, probe) for probe in suite.probes(role))

    def _together(self, checks: Sequence[Callable[[], Check]]) -> Iterator[Check]:
        """Ask our own server all at once. An endpoint's refusals change the later requests."""
        context = self.model.context
        if (
            self.model.backend.managed
            and self.model.client.at_once > 1
            and not context.limits.timeout
        ):
            return iter([*map(context.control.wait_for, [*map(in_background, checks)])])
        return (check() for check in checks)

    def _framed_probe(self, name: str, turn: Turn) -> Check:
        return self._blame_field(self._probe(name, turn, TOKEN), turn)

    def _suites_probe(self, probe: Probe) -> Check:
        check = self._probe(probe.name, probe.turn)
        if check.fault and check.fault.cause in VAGUE_REFUSALS:
            return check_of(probe.name, fault(probe.cause_if_rejected, check.evidence))
        if not check.passed:
            return check
        return check_of(probe.name, probe.check(self.replies[probe.name]), probe.proves)

    def _template(self) -> Check:
        backend, observed = self.model.backend, self.observed
        if not backend.has_template(observed):
            evidence = "the model has no chat template, so the server uses a generic fallback"
            return check_of("template", fault("no_template", evidence))
        framings = (self.suite.framed("", role) for role in self.model.roles)
        has_system = any(m["role"] == "system" for turn in framings for m in turn.messages)
        if has_system and observed.system_role is False:
            evidence = "it has no system turn, so the server would merge that text into the user's"
            return check_of("template", fault("no_system_role", evidence))
        if observed.chat_template is None:
            return unknown("template", "its chat template")
        if reads_clock(observed.chat_template) and not backend.managed:
            return check_of(
                "template", None, "it is recorded, and shows the model the server's date"
            )
        return check_of("template", None, "the template in effect is recorded")

    @property
    def _cap_in_force(self) -> int | None:
        """A limit in the request overrides the server's."""
        return cap_in(self.request(self.plain(""))) or self.observed.output_cap

    def _probe(
        self, name: str, turn: Turn, known: str | None = None, json_mode: bool = True
    ) -> Check:
        self.model.context.on_event(Progress(f"Preflight: {name}"))
        cap = self._cap_in_force
        self.stand_in_cap = UNBOUNDED_PROBE_CAP if cap == UNBOUNDED else None
        self.cap = self.model.client.timeout.cap = None if cap == UNBOUNDED else cap
        return self.probe(name, turn, known, json_mode)

    def _blame_field(self, check: Check, turn: Turn) -> Check:
        """The plain request passed, so the system message or JSON mode is what was refused."""
        if not check.fault or check.fault.cause not in VAGUE_REFUSALS:
            return check
        if not self.request(turn).get("response_format"):
            has_system = turn.messages[0]["role"] == "system"
            found = fault("no_system_role", f"only with a system message: {check.evidence}")
            return check_of(check.name, found) if has_system else check
        if _no_reply(self._probe("system message", turn, json_mode=False)):
            cause, part = "no_system_role", "a system message"
        else:
            cause, part = "json_mode_rejected", "response_format json_object"
        return check_of(check.name, fault(cause, f"only with {part}: {check.evidence}"))

    def _bound(self) -> Check:
        if (cap := self._cap_in_force) is None:
            return unknown("output cap", "its output cap")
        evidence = "the server has no output cap, and upstream's request sets none"
        found = fault("unbounded", evidence) if cap == UNBOUNDED else None
        return check_of("output cap", found, f"{cap} tokens")

    def _context(self) -> Check:
        tokens, context = self.needed.prompt_tokens or 0, self.observed.context
        self.model.client.timeout.prompt_tokens = tokens
        if context is None:
            return self._long_prompt(tokens) or unknown("context", "its context size")
        room = max(self._cap_in_force or 0, 0) or FAIR_ROOM_TOKENS
        evidence = (
            f"the longest prompt ({'' if self.needed.counted else 'about '}{tokens} tokens) and "
            f"{room} for the reply need {tokens + room}; a slot holds {context}"
        )
        if tokens + room > context:
            return check_of("context", fault("context_too_small", evidence))
        # llama-server refuses a prompt that is too long. Others may cut it without a word.
        read = None if self.observed.software == LLAMA_CPP else self._long_prompt(tokens)
        return read if read and not read.passed else check_of("context", None, evidence)

    def _long_prompt(self, tokens: int) -> Check | None:
        """A server shows its context by how much it reads of a known length."""
        if tokens < 2 * FEWEST_KEPT_TOKENS or not self.replies:
            return None
        # A start that is new each time keeps a prompt cache from lowering the count.
        filler = " ".join([str(time.time_ns()), *islice(cycle(ONE_TOKEN_WORDS), tokens)])
        turn = self.plain(f"{filler}\n\n{TOKEN_PROMPT}")
        check = self._probe("context", turn, json_mode=False)
        if "context" not in self.replies:
            return check
        read = self.replies["context"].prompt_tokens or 0
        if read < FEWEST_KEPT_TOKENS:
            return None
        self._tokens_read = tokens if read >= tokens else 0
        evidence = f"of a prompt of at least {tokens} tokens, the server read {read}"
        return check_of(
            "context", fault("prompt_cut", evidence) if read < tokens else None, evidence
        )

    def _reasoning(self) -> Check:
        replies = self.replies
        thought = [name for name, reply in replies.items() if reply.thought]
        evidence = f"{len(thought)} of {len(replies)} probes had their reasoning set apart"
        if not thought:
            return check_of("reasoning", self._missing_thought(evidence), evidence)
        # The first two hold the same text, so only the suite's framing tells them apart.
        plain, framed = (name in thought for name in (PLAIN, probes.JSON_MODE))
        is_framed = self.suite.framed("", self.role) != self.plain("")
        if framed or not (plain and is_framed):
            return check_of("reasoning", None, evidence)
        always = " always" * (probes.HARD in thought)
        evidence = (
            f"the model thinks on plain requests, but not{always} on this suite's, "
            "so it may answer the cases without thinking"
        )
        return Check(name="reasoning", passed=True, evidence=evidence, warning=True)

    def _missing_thought(self, evidence: str) -> Fault | None:
        request = self.request(self.plain(TOKEN_PROMPT), json_mode=False)
        tag = open_thought(rendered_prompt(self.model.backend.client, self.observed, request) or "")
        # The server finds a model's tags only in a template that shows this field.
        if tag and "reasoning_content" not in (self.observed.chat_template or ""):
            return fault("open_thought", f"the template opens {tag!r}, but {evidence}", tag)
        turned_off = request.get("reasoning_effort") == "none" or (
            request.get("chat_template_kwargs", {}).get("enable_thinking") is False
        )
        if self.model.backend.declares_thinking and not turned_off:
            return fault("no_reasoning", f"the profile says that it thinks, but {evidence}")
        return None

    def _speed(self) -> Check:
        timeout = self.model.client.timeout
        if timeout.tokens_per_second is None or timeout.longest_reply_seconds is None:
            return unknown("speed", "token counts")
        evidence = f"{timeout.tokens_per_second:.1f} tokens a second"
        if (at_once := self.model.client.at_once) > 1:
            evidence += f", and {at_once} requests will go at once"
        if timeout.cap:
            evidence += f", so a case may take {duration(timeout.longest_reply_seconds)}"
        evidence += f"; the timeout is {duration(timeout.seconds)}"
        too_slow = timeout.cap and timeout.longest_reply_seconds > timeout.seconds
        return check_of("speed", fault("too_slow", evidence) if too_slow else None, evidence)


def _no_reply(check: Check) -> bool:
    found = check.fault
    return found is not None and (
        found.failure is Failure.ENDPOINT or found.cause in ("timeout", "content_parts")
    )


def verifier_check(
    cases: Cases, ids: Sequence[SampleId], verifier: Verifier, on_event: OnStatus
) -> Check:
    on_event(Progress("Preflight: verifier"))
    try:
        tools = toolchain_of(cases, ids, verifier, on_event).values()
    except SandboxError as error:
        return check_of("verifier", sandbox_fault(error))
    names = ", ".join(tool.command for tool in tools)
    evidence = f"gives the known verdicts with {names}" if tools else "this suite runs no program"
    return check_of("verifier", None, evidence)


def controls_check(grader: Grader, ids: Sequence[SampleId], on_event: OnStatus) -> Check:
    """Try the controls, and leave their scores with the grader for the sealing."""
    try:
        untried = [each for each in ids if each.record not in grader.tried]
        grader.tried.update(measure_baselines(grader.cases, untried, grader.verifier, on_event))
    except SandboxError as error:
        return check_of("challenges", sandbox_fault(error))
    found = audit(list(grader.tried.values()))
    evidence = f"{found.cases - len(found.unbuildable)} of {found.cases} can be scored"
    if grader.cases.suite.discounts_controls:
        evidence = f"of {found.cases}, {len(found.unbuildable)} do not build and "
        evidence += f"{len(found.solved_by_a_control)} fall to a control"
    evidence += f"; the floor is {found.floor:.1%}"
    return Check(name="challenges", passed=True, evidence=evidence, floor=found.floor)
