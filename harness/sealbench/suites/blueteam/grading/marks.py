"""A graded answer, and the arithmetic that the graders share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

MAX_NAMED = 5


@dataclass(frozen=True)
class Part:
    score: float  # 0 to 1
    notes: Sequence[str] = ()  # what was missed
    unread: float = 0  # how much more it would be, if all that could not be read were right

    @property
    def at_best(self) -> float:
        return self.score + self.unread

    def times(self, share: "Part") -> "Part":
        score = self.score * share.score
        notes = [*self.notes, *(share.notes if self.score and share.at_best < 1 else ())]
        return Part(score, notes, self.at_best * share.at_best - score)


@dataclass(frozen=True)
class Marks:
    score: float  # 0 to 1; exactly 1.0 for a perfect answer
    detail: str  # what was missed, for a person
    parts: Mapping[str, float] = field(default_factory=dict)  # each 0 to 1, before weighting
    fix_works: bool | None = None  # None where there is nothing to fix, or no telling
    false_alarm: bool | None = None  # None unless the case is a clean control
    detected: bool | None = None  # None unless it has a fault or an incident
    format_loss: float = 0  # points lost to what could not be read
    undecided: float = 0  # points for a fix that the checks cannot evaluate


def weighted(graded: Mapping[str, Part], weights: Mapping[str, float]) -> Marks:
    return Marks(
        round(sum(weight * graded[name].score for name, weight in weights.items()), 9),
        "; ".join(note for part in graded.values() for note in part.notes),
        {name: part.score for name, part in graded.items()},
        format_loss=round(sum(weight * graded[name].unread for name, weight in weights.items()), 9),
    )


def unreadable(what: str) -> Part:
    """A part that is lost to its form."""
    return Part(0, [f"could not read {what}"], unread=1)


def unreadable_answer(what: str) -> Marks:
    return Marks(0, f"could not read {what}", format_loss=1)


def f1(expected: int, missed: int, wrong: int) -> float:
    """Claiming nothing where nothing is expected is perfect."""
    found = expected - missed
    return 2 * found / (found + wrong + expected) if expected or wrong else 1.0


def f1_part(
    what: str, expected: int, missed: Sequence[str], wrong: Collection[str], unread: Sequence[str]
) -> Part:
    """`unread` are those of the missed that an unreadable item may have meant."""
    score = f1(expected, len(missed), len(wrong))
    at_best = f1(expected, len(missed) - len(unread), len(wrong))
    return Part(score, notes_on(what, missed, wrong, unread), at_best - score)


def notes_on(
    what: str, missed: Sequence[str], wrong: Collection[str], unread: Sequence[str]
) -> list[str]:
    return [
        *named(f"missed {what}", [item for item in missed if item not in unread]),
        *named(f"wrong {what}", wrong),
        *named(f"could not read the {what} that may be", unread),
    ]


def named(heading: str, items: Collection[str]) -> list[str]:
    """A note on the first few items, or none if there are none."""
    shown = ", ".join(item[:64] or "(no label)" for item in sorted(items)[:MAX_NAMED])
    shown = shown.encode(errors="replace").decode()  # JSON can carry a lone surrogate
    more = f" and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
    return [f"{heading}: {shown}{more}"] if items else []
