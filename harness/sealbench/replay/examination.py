"""Reads one model's replies through it, once or twice, and comes to a verdict on them."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sealbench.base.faults import Role
from sealbench.base.progress import OnStatus, Progress
from sealbench.base.storage import Record, dig
from sealbench.base.text import count_of, quote
from sealbench.endpoint.messages import images_in
from sealbench.endpoint.reply import UNPARSED, Reply, read_completion
from sealbench.records.replay import Finding, Verdict
from sealbench.replay import tolerance
from sealbench.replay.claims import Claim, Claims
from sealbench.replay.draws import Reading
from sealbench.replay.tolerance import Misses
from sealbench.suites.cases import SampleId
from sealbench_profiles import Replayer

CONTROL_TOKENS = 4000  # are read twice, to measure the model's noise
MOST_SUSPECTS = 24  # replies that are read twice for their own sake, by each test
SHOWN_BYTES = 60

Key = tuple[SampleId, Role, int]


@dataclass
class Examination:
    """The evidence on one model. `open_reader` takes whether it is for the second reading."""

    claims: Claims
    roles: Sequence[Role]
    open_reader: Callable[[bool], Replayer]
    on_event: OnStatus

    first: dict[Key, Reading] = field(default_factory=dict)
    second: dict[Key, Reading] = field(default_factory=dict)
    control: list[Key] = field(default_factory=list)  # a random choice among those read twice
    unread: Counter[str] = field(default_factory=Counter)  # by the reason
    _broken: dict[Key, Finding] = field(default_factory=dict)  # by no matter of arithmetic
    _places: dict[Key, tuple[str, str, str]] = field(default_factory=dict)  # of the worst token

    def read(self) -> None:
        with self.open_reader(False) as reader:
            for claim, waiting in self._each(self.claims.chosen, "Replaying"):
                self._read_first(claim, partial(reader.read, waiting=waiting))
        if not (doubted := self._doubted()):
            return
        with self.open_reader(True) as reader:
            ids = list(dict.fromkeys(key[0] for key in doubted))
            for claim, waiting in self._each(ids, "Measuring the model's noise"):
                if claim.key in doubted:
                    answer = reader.read(claim.request, claim.tokens or [], waiting)
                    if len(answer.get("positions", ())) == len(self.first[claim.key]):
                        self.second[claim.key] = Reading.of(answer, claim.request["seed"])

    @property
    def tokens(self) -> int:
        return sum(map(len, self.first.values()))

    @property
    def missed(self) -> int:
        return int(sum(reading.misses.sum() for reading in self.first.values()))

    @property
    def run_misses(self) -> Misses:
        """Those of the replies that were read twice, or of all if there were too few to doubt."""
        if pairs := self._pairs(self.control):
            return Misses.of(pairs)
        return Misses.of([(reading, reading) for reading in self.first.values()])

    def verdict(self, slack: float = 1) -> tuple[Verdict, str]:
        misses, findings = self.run_misses, self.findings(slack)
        missed, honest = (
            each.sum() / max(misses.tokens, 1) for each in (misses.found, misses.honest)
        )
        rate = f"{missed:.1%} of the tokens are not those that their draws choose"
        rate += f", against {honest:.1%} between two readings here" * bool(self.control)
        if self.control and misses.odds(slack) < tolerance.RUN_ODDS:
            return "inconsistent", f"{rate}. Other weights, settings or seeds do that"
        if findings:
            return (
                "inconsistent",
                f"{count_of(len(findings), 'reply', 'replies')} cannot be its own",
            )
        for reason, count in self.unread.items():
            return "inconclusive", f"{count_of(count, 'reply', 'replies')} {reason}"
        if self.tokens < tolerance.MIN_TOKENS:
            few = f"{count_of(self.tokens, 'token')}, and it takes {tolerance.MIN_TOKENS}"
            return "inconclusive", f"no reply stands out, but they have {few}"
        if not misses.within_limits:
            return "inconclusive", f"{rate}. That is too near the limit to tell"
        return "consistent", rate

    def findings(self, slack: float = 1) -> list[Finding]:
        found = dict(self._broken)
        limit = slack * tolerance.shortfall_limit(self._pairs(self.second))
        for key, first in self.first.items():
            second = self.second.get(key, first)
            shortfall = np.minimum(first.shortfall, second.shortfall).max(initial=0)
            misses = Misses.of([(first, second)])
            if shortfall > limit:
                detail = f"a token is {shortfall:.0f} logits too unlikely for its draw"
                found[key] = self._finding(key, "token", detail, self._places[key])
            elif key in self.second and misses.odds(slack) < tolerance.REPLY_ODDS:
                detail = f"{misses.found.sum():.0f} of its {len(first)} tokens miss their draws"
                found[key] = self._finding(key, "draws", detail)
        return sorted(found.values(), key=lambda each: (each.case, each.role, each.turn))

    def _each(
        self, ids: Sequence[SampleId], task: str
    ) -> Iterator[tuple[Claim, Callable[[], None]]]:
        for done, sample_id in enumerate(ids):
            (waiting := partial(self.on_event, Progress(task, done, len(ids))))()
            yield from ((claim, waiting) for claim in self.claims.of(sample_id, self.roles))

    def _read_first(self, claim: Claim, read: Callable[[Record, list[int]], Record]) -> None:
        reply, tokens, key = claim.exchange.reply, claim.tokens, claim.key
        if reply is None or (reply.finish_reason == UNPARSED and reply.content is None):
            return  # the server sent an error in its place, and that earns nothing
        if tokens is None or images_in(claim.request["messages"]):
            self.unread["came with no token IDs" if tokens is None else "followed an image"] += 1
        elif claim.exchange.seed != claim.request["seed"]:
            self._broken[key] = self._finding(key, "seed", "its seed is not this case's")
        elif error := (answer := read(claim.request, tokens)).get("error"):
            self.unread[f"could not be read: {quote(error, 200)}"] += 1
        elif broken := _contradiction(reply, tokens, answer):
            self._broken[key] = self._finding(key, *broken)
        else:
            reading = self.first[key] = Reading.of(answer, claim.request["seed"])
            if reading.shortfall.max() > tolerance.SHORTFALL_FLOOR:
                self._places[key] = _place(answer, int(reading.shortfall.argmax()))

    def _doubted(self) -> set[Key]:
        """Choose the replies to read again. Where next to nothing is missed, there are none."""
        if not self.run_misses.within_limits:
            tokens = 0
            for key, reading in self.first.items():  # their order is random
                if tokens < CONTROL_TOKENS:
                    self.control.append(key)
                    tokens += len(reading)
        usual = self.missed / max(self.tokens, 1) / 2  # halved, since forged replies raise it
        odds = {
            key: tolerance.chance_of_at_least(
                each.misses.sum(), max(usual, tolerance.MISS_FLOOR) * len(each)
            )
            for key, each in self.first.items()
        }
        unusual = (key for key in odds if odds[key] < tolerance.REPLY_ODDS)
        by_draws = heapq.nsmallest(MOST_SUSPECTS, unusual, key=odds.__getitem__)
        return {*self.control, *by_draws, *list(self._places)[:MOST_SUSPECTS]}

    def _pairs(self, keys: Iterable[Key]) -> list[tuple[Reading, Reading]]:
        return [(self.first[key], self.second[key]) for key in keys if key in self.second]

    def _finding(
        self, key: Key, test: str, detail: str, place: tuple[str, str, str] | None = None
    ) -> Finding:
        (sample_id, role, turn), name = key, self.claims.cases.title(key[0])
        found = {"test": test, "detail": detail, "place": place}
        return Finding.model_validate(
            {"case": sample_id.case, "name": name, "role": role, "turn": turn, **found}
        )


def _contradiction(
    reply: Reply, tokens: list[int], answer: Record
) -> tuple[str, str, tuple[str, str, str] | None] | None:
    """Find what no server would have done with these tokens, whatever its arithmetic."""
    end = (answer["text"][-SHOWN_BYTES:], "", "")
    if (read := len(answer["positions"])) < len(tokens):
        if "completion" in answer:
            return "ending", f"it goes on for {len(tokens) - read} tokens after its end", end
        return "token", f"its token {read + 1} is one that the sampler is not allowed", end
    if "completion" not in answer:
        return "ending", "it breaks off before the model or the cap ended it", end
    spelled = read_completion(answer["completion"])
    for name, (ours, theirs) in _parts(spelled or Reply(None), reply).items():
        if ours != theirs:
            return "text", f"its tokens do not spell its {name}", _first_difference(ours, theirs)
    return None


def _parts(*replies: Reply) -> dict[str, list[str]]:
    def calls(reply: Reply) -> str:  # their IDs are random
        return "".join(str(dig(call, dict, "function")) for call in reply.tool_calls)

    return {
        "content": [reply.content or "" for reply in replies],
        "reasoning": [reply.reasoning for reply in replies],
        "tool calls": [*map(calls, replies)],
        "refusal": [reply.refusal for reply in replies],
        "finish reason": [reply.finish_reason or "" for reply in replies],
    }


def _first_difference(ours: str, theirs: str) -> tuple[str, str, str]:
    pairs = enumerate(zip(ours, theirs, strict=False))
    at = next((at for at, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
    return theirs[:at][-SHOWN_BYTES:], theirs[at : at + 1], theirs[at + 1 : at + SHOWN_BYTES]


def _place(answer: Record, token: int) -> tuple[str, str, str]:
    text = answer["text"].encode()
    start, end = [*(each["at"] for each in answer["positions"]), len(text)][token : token + 2]
    parts = text[:start][-SHOWN_BYTES:], text[start:end], text[end : end + SHOWN_BYTES]
    before, itself, after = (part.decode(errors="replace") for part in parts)
    return before, itself, after
