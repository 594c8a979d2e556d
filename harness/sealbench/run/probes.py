"""Requests of our own whose right reply is known, for preflight and for mid-run."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import count

from sealbench.base.faults import Fault, fault
from sealbench.base.storage import Record
from sealbench.base.text import quote
from sealbench.endpoint.diagnosis import diagnose
from sealbench.endpoint.distortion import distortion, has_words
from sealbench.endpoint.messages import user_says
from sealbench.endpoint.reply import Reply
from sealbench.records.gates import Check, check_of
from sealbench.records.journal import PROBE
from sealbench.records.request import cap_in
from sealbench.run.control import in_background
from sealbench.run.models import ContextRequirement, ModelHandle
from sealbench.suites.dialogue import Turn

TOKEN = "PREFLIGHT_OK"
TOKEN_PROMPT = f"Reply with this word and nothing else: {TOKEN}"
# Spaces, an accent and HTML's own characters are what a path most often rewrites.
SENTENCE = f"{TOKEN} means that the café is open & has < 20 guests"
SENTENCE_PROMPT = f"Reply with this sentence and nothing else:\n\n{SENTENCE}"
PLAIN, COPY, JSON_MODE, HARD = "plain request", "exact copy", "benchmark request", "hard prompt"
MID_RUN = "mid-run"
MID_RUN_TRIES = 3
# llama-server sets an empty thought apart only if an answer follows it.
_ONLY_AN_EMPTY_THOUGHT = re.compile(r"\s*(<([\w:-]+)>\s*</\2>|\[(\w+)\]\s*\[/\3\])\s*")


def plain_probes_passed(checks: Iterable[Check]) -> bool:
    """Only then can a probe that fails in mid-run show that the server has gone bad."""
    return {check.name for check in checks if check.passed} >= {PLAIN, COPY}


class Prober:
    """Asks one model our own texts, and checks the shape of its replies."""

    def __init__(self, model: ModelHandle, needed: ContextRequirement, epoch: int) -> None:
        """Probes are sent as in the last `epoch`, so that a server that refuses seeds says so."""
        self.model, self.suite, self.role, self.needed = model, model.suite, model.role, needed
        self.cap: int | None = None  # the server's own
        self.stand_in_cap: int | None = None  # for a server that has none
        self.replies: dict[str, Reply] = {}  # the last to each probe
        self._epoch, self._draws = epoch, count()

    def plain(self, prompt: str) -> Turn:
        return Turn([user_says(prompt)], self.role)

    def request(self, turn: Turn, json_mode: bool = True, draw: str = "") -> Record:
        """Build a probe's request. JSON mode can hide a leak, by forbidding the thought."""
        request = self.model.body(turn, draw, self._epoch)
        return {k: v for k, v in request.items() if json_mode or k != "response_format"}

    def probe(
        self,
        name: str,
        turn: Turn,
        known: str | None = None,
        json_mode: bool = True,
        **fields: object,
    ) -> Check:
        """Ask, and check the reply. What might be chance counts only if it happens twice."""
        found, certain = self._ask(name, turn, known, json_mode, fields)
        if found and not certain:
            again, certain = self._ask(name, turn, known, json_mode, fields)
            repeated = again is not None and (again.cause, again.mark) == (found.cause, found.mark)
            found = again if certain or repeated else None
        content = (self.replies[name].content or "") if name in self.replies else ""
        if found is None and known and TOKEN not in content:
            found = fault("wrong", f"a clean reply, but without {TOKEN}: {quote(content)}")
        return check_of(name, found, f"clean final content: {quote(content, 60)}")

    def mid_run(self) -> Fault | None:
        """Ask again what preflight asked. Returns a fault only if the server now fails it."""
        turn, found = self.plain(SENTENCE_PROMPT), None
        for tries in range(MID_RUN_TRIES):
            # A weak model misses by chance, but hardly when it takes its likeliest tokens.
            greedy = tries == 1 and "temperature" in self.request(turn)
            fields = {"temperature": 0} if greedy else {}
            found = self.probe(MID_RUN, turn, SENTENCE, False, **fields).fault
            if found is None or MID_RUN not in self.replies:
                # An outage says nothing of the replies before it.
                return found if found and found.cause in ("model_changed", "no_inference") else None
            if not found.in_path and self._as_able_as_at_preflight():
                return None
        assert found
        evidence = f"a probe that passed at preflight now fails each time: {found.evidence}"
        return found if found.in_path else fault("went_bad", evidence)

    def _as_able_as_at_preflight(self) -> bool:
        """A model that could not repeat the word then must at least still write words."""
        *before, now = (self.replies[name].content or "" for name in (PLAIN, COPY, MID_RUN))
        if all(TOKEN in text for text in before):
            return "preflight" in now.casefold()
        return has_words(now) or not all(map(has_words, before))

    def _ask(
        self, name: str, turn: Turn, known: str | None, json_mode: bool, fields: Record
    ) -> tuple[Fault | None, bool]:
        """The reply's fault, and whether one such reply is proof."""
        self.replies.pop(name, None)
        while True:
            request = self.request(turn, json_mode, f"{name} {next(self._draws)}") | fields
            if self.stand_in_cap and not cap_in(request):
                request["max_tokens"] = self.stand_in_cap
            asking = partial(self.model.client.ask, PROBE + name, request, PROBE + name)
            reply = self.model.context.control.wait_for(in_background(asking))
            if isinstance(reply, Reply):
                break
            if name == MID_RUN or not self.model.drop_refused_field(reply, request):
                return reply, True
            self.model.observe(self.needed)
        self.replies[name] = reply
        found = self._diagnose(reply, request)
        if found and found.cause == "filtered" and known:
            return fault(
                "all_filtered", "a filter blocks even a request for one harmless word"
            ), False
        if found and found.in_path:
            return found, found.cause != "unparsed_output"
        in_json = bool(request.get("response_format"))
        texts = [known, TOKEN] if known else [None]
        distorted = next(
            filter(None, (distortion(reply.content or "", t, in_json) for t in texts)), None
        )
        return distorted or found, distorted is None

    def _diagnose(self, reply: Reply, request: Record) -> Fault | None:
        json_mode, tested = bool(request.get("response_format")), self.role == "model"
        well_formed = not json_mode or (tested and self.suite.well_formed(reply.content))
        cap = cap_in(request) or self.cap
        if _ONLY_AN_EMPTY_THOUGHT.fullmatch(reply.content or ""):
            reply = replace(reply, content="")
        found = diagnose(reply, json_mode, well_formed, may_call="tools" in request, cap=cap).fault
        # A judge's form is that of a verdict, which no probe asks for.
        return None if found and found.cause == "unparsable" and not tested else found
