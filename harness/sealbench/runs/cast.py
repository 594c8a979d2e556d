"""The models of a run, by role. Of those that sealbench serves, one at a time has the card."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sealbench.cases import Cases, Slot
from sealbench.endpoint.client import Exchange
from sealbench.events import OnEvent
from sealbench.faults import Fault, Role
from sealbench.gates.demand import Demand
from sealbench.gates.probes import TOKEN_PROMPT
from sealbench.gates.result import Check
from sealbench.request import RequestFacts
from sealbench.results.examiner import Voice
from sealbench.results.provenance import RoleFacts
from sealbench.runs.plan import Pacing, Player
from sealbench.runs.station import Station
from sealbench.suites.dialogue import Turn
from sealbench.text import without_home

JUDGE_WORDING_TOKENS = 1024


def turn_key(slot: Slot, name: str) -> str:
    return f"{slot.key}, {name}" if name else slot.key


class Cast:
    def __init__(
        self, players: Mapping[Role, Player], folder: Path, pacing: Pacing, on_event: OnEvent
    ) -> None:
        """Roles that have the same player share a station."""
        self.stations: list[Station] = []
        self._of: dict[Role, Station] = {}
        for role, player in players.items():
            station = next((s for s in self.stations if s.player == player), None)
            if station is None:
                place = folder if role == "model" else folder / role
                self.stations.append(station := Station([], player, place, pacing, on_event))
            station.roles.append(role)
            self._of[role] = station

    def __getitem__(self, role: Role) -> Station:
        return self._of[role]

    def __contains__(self, role: Role) -> bool:
        return role in self._of

    def prepare(self) -> None:
        for station in self.stations:
            station.target.prepare()

    def open(self, stack: ExitStack) -> None:
        for station in self.stations:
            station.open(stack)

    def close(self) -> None:
        for station in self.stations:
            station.close()

    @property
    def can_ask(self) -> bool:
        return all(station.can_ask for station in self.stations)

    def give_card_to(self, station: Station) -> Fault | None:
        if station.ready:
            return None
        self._clear_card()
        return station.load()

    def preflight(
        self, cases: Cases, slots: Sequence[Slot], answer_tokens: int, force: bool
    ) -> Iterator[Check]:
        """The tested model goes last, and so is loaded for the first case."""
        suite = cases.suite

        def known_turns(station: Station) -> Iterable[Turn]:
            if "model" not in station.roles:
                return [suite.framed(TOKEN_PROMPT, station.roles[0])]
            return (next(suite.ask(cases.records[s.record])) for s in slots if not s.epoch)

        for station in sorted(self.stations, key=lambda station: "model" in station.roles):
            later = suite.later_tokens if "model" in station.roles else 0
            if station.roles != ["model"]:
                later = max(later, answer_tokens + JUDGE_WORDING_TOKENS)
            if station.managed:
                self._clear_card()
            sound = True
            demand = Demand(suite, partial(known_turns, station), later)
            for check in station.preflight(demand, max(slot.epoch for slot in slots), force):
                sound = sound and check.passed is not False
                yield check
            if not station.can_ask or not (sound or force):
                return

    def tries(self, slot: Slot, role: Role, name: str) -> list[Exchange]:
        return self[role].journal.tries(turn_key(slot, name))

    def voices(self) -> dict[Role, Voice]:
        return {
            role: Voice(
                self._shareable(role),
                station.journal.served_model,
                *(last.server for last in station.journal.sessions[-1:]),
            )
            for role, station in self._of.items()
        }

    def _shareable(self, role: Role) -> RequestFacts:
        """As the stored replies were asked for, once there are any."""
        station = self[role]
        recorded = station.journal.sessions[-1].request if station.journal.sessions else None
        request = recorded or station.request
        return RequestFacts(**without_home(request.model_dump()))

    def facts(self) -> dict[Role, RoleFacts]:
        """Of the roles besides the tested model, as far as they have been observed."""
        seen = {r: s.journal.scored_session() for r, s in self._of.items() if s.journal.sessions}
        tested = seen.pop("model", None)
        return {
            role: RoleFacts(
                request=self._shareable(role),
                hardware=session.hardware,
                model=session.model,
                server=session.server,
                is_tested_model=tested is not None and session.has_model_of(tested),
            )
            for role, session in seen.items()
        }

    def _clear_card(self) -> None:
        for station in self.stations:
            station.unload()
