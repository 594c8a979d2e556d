"""Has each case of a folder prove itself, and freezes the folder if all do."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import OnStatus
from sealbench.suites.blueteam.case import Case, case_from_texts
from sealbench.suites.blueteam.grading import check_truth, grader_for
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


def freeze(folder: Path, verifier: Verifier, on_event: OnStatus) -> Freezing:
    texts: dict[str, Texts] = {}

    def prove(place: Path) -> Proof:
        try:
            texts[place.name] = read_texts(place)
            case = case_from_texts(place.name, texts[place.name])
        except ValueError as error:
            return Proof(place.name, None, [str(error)])
        return Proof(case.name, case.brief.kind, failed_checks(case, verifier))

    proofs = map_on_cores(prove, case_folders(folder), "Proving the cases", on_event)
    if any(proof.failed for proof in proofs):
        return Freezing(proofs, None)
    agents = [proof.case for proof in proofs if proof.kind == "agent"]
    if 0 < len(agents) < len(proofs):
        raise InputError(
            f"Agent cases run in a suite of their own. Move {', '.join(agents)} to another folder."
        )
    try:
        return Freezing(proofs, write_manifest(folder, texts))
    except ValueError as error:
        raise InputError(f"{folder}: {error}, or move it out of the folder.") from None


def failed_checks(case: Case, verifier: Verifier) -> list[str]:
    try:
        check_truth(case)
    except ValueError as error:
        return [str(error)]
    return list(grader_for(case.brief.kind).prove(case, verifier))
