"""Has each case of a folder prove itself, and freezes the folder if all do."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import OnStatus
from sealbench.base.storage import write_atomically
from sealbench.suites.autopatch import proof as autopatch
from sealbench.suites.autopatch.case import KIND, TRACE, library_of
from sealbench.suites.blueteam import proof as blueteam
from sealbench.suites.blueteam.case import OWN_SUITES, case_from_texts
from sealbench.suites.blueteam.manifest import Texts, case_folders, write_manifest
from sealbench.suites.blueteam.texts import read_texts
from sealbench.verifier.verifier import Verifier


@dataclass(frozen=True)
class Proof:
    case: str
    kind: str | None  # None where the case cannot be read
    failed: list[str]


@dataclass(frozen=True)
class Freezing:
    proofs: list[Proof]
    manifest: Path | None  # None unless every case is valid

    @property
    def suite(self) -> str:
        """The one that runs these cases."""
        return OWN_SUITES.get(self.proofs[0].kind or "", "blueteam")


def freeze(folder: Path, verifier: Verifier, on_event: OnStatus) -> Freezing:
    texts: dict[str, Texts] = {}

    def prove(place: Path) -> Proof:
        try:
            texts[place.name] = _with_trace(place, read_texts(place), verifier)
            case = case_from_texts(place.name, texts[place.name])
        except ValueError as error:
            return Proof(place.name, None, [str(error)])
        checks = autopatch if case.brief.kind == KIND else blueteam
        return Proof(case.name, case.brief.kind, checks.failed_checks(case, verifier))

    proofs = map_on_cores(prove, case_folders(folder), "Proving the cases", on_event)
    if any(proof.failed for proof in proofs):
        return Freezing(proofs, None)
    for kind in OWN_SUITES:
        apart = [proof.case for proof in proofs if proof.kind == kind]
        if 0 < len(apart) < len(proofs):
            raise InputError(
                f"{kind.title()} cases run in a suite of their own. "
                f"Move {', '.join(apart)} to another folder."
            )
    try:
        return Freezing(proofs, write_manifest(folder, texts))
    except ValueError as error:
        raise InputError(f"{folder}: {error}, or move it out of the folder.") from None


def _with_trace(place: Path, texts: Texts, verifier: Verifier) -> Texts:
    """Write a patching case's crash report, if it has none yet. Raises ValueError."""
    case, path = case_from_texts(place.name, texts), f"files/{TRACE}"
    if case.brief.kind != KIND or path in texts:
        return texts
    trace = autopatch.observed_trace(library_of(case), verifier)
    write_atomically(place / path, trace.encode())
    return {**texts, path: trace}
