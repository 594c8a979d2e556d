"""What a bundle claims that a model wrote, each with the request that is made afresh for it."""

import random
from collections.abc import Container, Iterator
from dataclasses import dataclass

from sealbench.base.faults import Role
from sealbench.base.spool import loaded
from sealbench.base.storage import Record
from sealbench.bundle.collection import Payload
from sealbench.bundle.read import SealedRun, transcripts_of
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.token_ids import tokens_in
from sealbench.records.sample import StoredTurn
from sealbench.run.models import request_body, with_thoughts
from sealbench.scoring.conversation import Conversation
from sealbench.suites.cases import SampleId
from sealbench.suites.dialogue import Turn
from sealbench_profiles import MAX_SEED


@dataclass(frozen=True)
class Claim:
    """One stored reply. Only `request` is ours; the exchange is the sealer's word."""

    sample_id: SampleId
    role: Role
    turn: int  # of that role, from 1
    request: Record
    exchange: Exchange

    @property
    def key(self) -> tuple[SampleId, Role, int]:
        return self.sample_id, self.role, self.turn

    @property
    def tokens(self) -> list[int] | None:
        return tokens_in(loaded(self.exchange.body))


class Claims:
    """The replies of one result, or of `sample` cases that are drawn here and not by its sealer."""

    def __init__(self, bundle: Payload, sealed: SealedRun, sample: int | None) -> None:
        self.cases, method = sealed.cases, sealed.provenance.harness.method
        self._transcripts, ids = transcripts_of(bundle, sealed, method)
        self._case_keys = self.cases.keys(ids)
        self._corrected = {each.case for each in self.cases.source.revisions}
        answered = [each for each in sealed.samples if each.answered and each.id in ids]
        random.SystemRandom().shuffle(answered)
        if sample:  # a forger gains only by those that scored
            answered.sort(key=lambda each: not (each.credit or (each.grade and each.grade.score)))
        self.answered, self.chosen = len(answered), [each.id for each in answered[:sample]]

    def of(self, sample_id: SampleId, roles: Container[Role]) -> Iterator[Claim]:
        conversation, found = Conversation(self._transcripts, sample_id), []

        def answered(turn: Turn, stored: StoredTurn) -> None:
            if turn.role not in roles:
                return
            source, earlier = (
                self._transcripts.sources[turn.role],
                conversation.replies_of(turn.role),
            )
            turn = with_thoughts(turn, earlier, source.server)
            draw = self._case_keys[sample_id.case], stored.name
            how = source.request, source.server, self.cases.suite
            request = request_body(*how, turn, draw, sample_id.epoch)
            seed = stored.tries[-1].seed
            if sample_id.case in self._corrected and seed is not None and 0 <= seed <= MAX_SEED:
                request["seed"] = seed  # it followed from the case as it was then
            found.append(Claim(sample_id, turn.role, len(earlier) + 1, request, stored.tries[-1]))

        conversation.advance(answered)
        return iter(found)
