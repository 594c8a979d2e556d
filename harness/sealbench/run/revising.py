"""Corrects and excludes cases under stored replies. A reply never meets another question."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.storage import Record, upstream_sha256
from sealbench.base.text import quote, without_home
from sealbench.bundle.read import SealedReplies, cases_of_bundle, is_bundle
from sealbench.run.config import RunConfig
from sealbench.scoring.conversation import Transcripts
from sealbench.suites.case_files import cases_of_rows, load_cases
from sealbench.suites.cases import MAX_REASON, Cases, Revision, SampleId, records_sha256
from sealbench.suites.source import Source


@dataclass(frozen=True)
class Changes:
    """What a regrade is to change in one suite's cases."""

    prompts: Path | None  # holds the corrected cases, alone or among the others
    excluded: Mapping[str, str]  # the reason for each case, by its name or number
    reason: str  # for the corrections

    @classmethod
    def of(cls, config: RunConfig) -> "Changes":
        names, reasons = config.exclude, [" ".join(text.split()) for text in config.reason]
        if names and not (reasons and all(reasons)):
            raise InputError("--exclude needs --reason TEXT, which the new bundle will show.")
        if reasons and not (names or config.prompts):
            raise InputError("--reason goes with --exclude or --prompts.")
        if len(reasons) not in (0, 1, len(names)):
            raise InputError("Give one --reason for all the cases, or one for each --exclude.")
        if any(len(text) > MAX_REASON for text in reasons):
            raise InputError(f"A --reason has at most {MAX_REASON} characters.")
        each = reasons * len(names) if len(reasons) == 1 else reasons
        excluded = dict(zip(names, without_home(each), strict=True))
        return cls(config.prompts, excluded, "" if names else without_home("".join(reasons)))

    def __bool__(self) -> bool:
        return bool(self.prompts or self.excluded)


@dataclass(frozen=True)
class AskedCases:
    """The cases that a bundle's replies answer."""

    cases: Cases
    records: Mapping[int, int]  # the position of each case's record

    @classmethod
    def of(cls, cases: Cases, ids: Sequence[SampleId]) -> "AskedCases":
        return cls(cases, {each.case: each.record for each in ids})

    def title(self, case: int) -> str:
        return self.cases.name(self.records[case]) or f"case {case}"

    def named(self, text: str) -> list[int]:
        """Find the cases that have this name, or else this number."""
        wanted = text.strip().casefold()
        by_name = [case for case in self.records if self.title(case).casefold() == wanted]
        return by_name or [c for c in self.records if wanted in (str(c), f"case {c}")]

    def is_corrected_in(self, prompts: Path) -> bool:
        """Whether the file holds any of these cases, by its name or by its question."""
        try:
            given = self._read(prompts)
        except InputError:
            return False
        return not self._by_key(self.records.values()).keys().isdisjoint(map(self._key, given))

    def corrected(self, prompts: Path) -> dict[int, Record]:
        """Pair the file's records with the cases. Raises InputError where a question differs."""
        given, waiting = self._read(prompts), self._by_key(self.records.values())
        paired, strangers = {}, []
        for number, record in enumerate(given):
            if candidates := waiting.get(self._key(record)):
                paired[candidates.pop(0)] = record
            else:
                strangers.append(self.cases.suite.case_name(record) or f"record {number}")
        # A whole file may also hold cases that were never asked.
        if strangers and any(waiting.values()):
            unpaired = next(c for c, record in self.records.items() if record not in paired)
            raise InputError(
                f"{prompts} has no question of {quote(self.title(unpaired))}, and the bundle has "
                f"no reply to its {quote(strangers[0])}. {_ONLY_TRUTH}"
            )
        for case, position in self.records.items():
            old = self.cases.records[position]
            if self._question(paired.get(position, old)) != self._question(old):
                raise InputError(
                    f"{prompts} changes the question of {quote(self.title(case))}. {_ONLY_TRUTH}"
                )
        return paired

    def _read(self, prompts: Path) -> list[Record]:
        suite = self.cases.suite
        if suite.pinned_cases_only:
            raise InputError(f"{suite.name} runs only on upstream's pinned cases.")
        if not is_bundle(prompts, or_any_folder=False):
            return load_cases(suite, Source(), prompts).records
        if (theirs := cases_of_bundle(prompts)[0]).suite.name != suite.name:
            raise InputError(f"{prompts} holds cases of {theirs.suite.name}, not {suite.name}.")
        return theirs.records

    def _by_key(self, positions: Iterable[int]) -> dict[str, list[int]]:
        by_key = defaultdict(list)
        for position in positions:
            by_key[self._key(self.cases.records[position])].append(position)
        return dict(by_key)

    def _key(self, record: Record) -> str:
        return self.cases.suite.case_name(record) or self._question(record)

    def _question(self, record: Record) -> str:
        try:
            return upstream_sha256(self.cases.suite.shown_of(record))
        except (ValueError, LookupError) as error:
            raise InputError(
                f"What a case asked cannot be told ({error}), so it cannot be corrected."
            ) from error


_ONLY_TRUTH = (
    "The stored replies answer the old questions, so only the truth can be corrected. "
    "Restore the question, --exclude that case, or start a new run."
)


def no_such_case(name: str, among: Sequence[AskedCases]) -> InputError:
    for asked in among:
        if name.strip().casefold() in (r.title.casefold() for r in asked.cases.source.excluded):
            return InputError(f"--exclude: {quote(name)} is excluded already. Leave it out.")
    titles = [asked.title(case) for asked in among for case in asked.records]
    like = (get_close_matches(name[:100], titles, 1) or titles)[0]
    return InputError(
        f"--exclude: the bundle has no case {quote(name)}. Name it as a report does, such as "
        f"{quote(like)}."
    )


def revised(
    transcripts: Transcripts, ids: Sequence[SampleId], changes: Changes, parent: str
) -> tuple[Transcripts, dict[SampleId, SampleId]]:
    """Apply the changes. Also returns each sample that remains, with the ID that it had."""
    asked = AskedCases.of(cases := transcripts.cases, ids)
    revisions = _exclusions(asked, changes.excluded)
    gone = {each.case for each in revisions}
    if not (kept := [each for each in ids if each.case not in gone]):
        raise InputError("--exclude would leave no case to score.")
    records, source = list(cases.records), cases.source
    if changes.prompts:
        asked = AskedCases.of(cases, kept)
        paired = asked.corrected(changes.prompts)
        for position, record in paired.items():
            # A responses file keeps only some of a case's fields.
            held = {k: record.get(k, value) for k, value in records[position].items()}
            records[position] = held if transcripts.rows else record
        changed = [c for c, at in asked.records.items() if records[at] != cases.records[at]]
        if not changed:
            raise InputError(f"{changes.prompts} corrects none of the bundle's cases.")
        revisions += [_revision(asked, case, "corrected", changes.reason) for case in changed]
        # They are no longer the cases that sealbench or upstream published.
        whose = {"origin": "bundle", "bundle": parent, "revision": None, "commit": None}
        source = source.but(**whose, file=None, sha256=records_sha256(records))
    source = source.but(revisions=[*source.revisions, *revisions])
    transcripts = replace(transcripts, cases=replace(cases, source=source, records=records))
    if transcripts.rows:
        return _renumbered(transcripts, kept, cases.source.file)
    return transcripts, {each: each for each in kept}


def _exclusions(asked: AskedCases, reasons: Mapping[str, str]) -> list[Revision]:
    by_case: dict[int, str] = {}
    for name, reason in reasons.items():
        if not (found := asked.named(name)):
            raise no_such_case(name, [asked])
        by_case |= dict.fromkeys(found, reason)
    return [_revision(asked, case, "excluded", by_case[case]) for case in sorted(by_case)]


def _revision(asked: AskedCases, case: int, action: str, reason: str) -> Revision:
    record = asked.records[case]
    fields = {"case": case, "record": record, "name": asked.cases.name(record)}
    return Revision.model_validate(fields | {"action": action, "reason": reason})


def _renumbered(
    transcripts: Transcripts, kept: Sequence[SampleId], file: str | None
) -> tuple[Transcripts, dict[SampleId, SampleId]]:
    """A responses file's cases are numbered by its rows, so they move up when one goes."""
    old = transcripts.cases
    given = [transcripts.rows[each] | old.records[each.record] for each in kept]
    cases, rows = cases_of_rows(old.suite, given, file)
    cases = replace(cases, source=cases.source.but(revisions=old.source.revisions))
    now = dict(zip(kept, rows, strict=True))
    sources = {
        role: replace(
            each,
            stored={(now[was], turn): t for (was, turn), t in each.stored.items() if was in now},
        )
        for role, each in transcripts.sources.items()
        if isinstance(each, SealedReplies)
    }
    renumbered = replace(transcripts, cases=cases, sources=sources, rows=rows)
    return renumbered, {new: was for was, new in now.items()}
