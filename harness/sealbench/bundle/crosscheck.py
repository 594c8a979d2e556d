"""Has real upstream score a bundle's responses, and compares each case."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import InputError, SandboxError
from sealbench.base.parallel import map_on_cores
from sealbench.base.progress import OnStatus, ignore_events
from sealbench.base.storage import Record, dig, parse_json, upstream_json
from sealbench.bundle.consistency import read_result
from sealbench.records.provenance import Method
from sealbench.scoring.evaluation import toolchain_of
from sealbench.suites.canary.checkout import PACKAGE, RESULT, Checkout
from sealbench.suites.canary.suite import CanarySuite
from sealbench.verifier.verifier import Verifier

SECONDS = 70  # for one compile and one run
_SCORE = f"""from pathlib import Path
from {PACKAGE}.verify_response import verify_responses
verify_responses(Path("responses.json"), Path("{RESULT}"), Path("stats.json"))"""


@dataclass(frozen=True)
class ScorePair:
    case: int
    epoch: int
    bundle: int | float
    upstream: int | float | None  # None: it aborted or hung
    detail: str


@dataclass(frozen=True)
class Crosscheck:
    bundle_id: str
    commit: str
    method: Method
    checked: int
    disagreements: list[ScorePair]
    forced_zeros: list[ScorePair]  # upstream gave no score, as the bundle says


def crosscheck(
    path: Path, checkout: Checkout, verifier: Verifier, on_event: OnStatus = ignore_events
) -> Crosscheck:
    result, bundle_id = read_result(path)
    run = result.run
    if result.provenance.redacted:
        raise InputError(f"{path} is redacted, so it holds no reply to check.")
    if not any(run.rows):
        raise InputError(f"Every case of {path} is pending, so there is nothing to check.")
    if not isinstance(run.cases.suite, CanarySuite):
        raise InputError("crosscheck runs upstream's canary-exploit scorer, so takes those suites.")
    # Upstream would score a missing tool as 0.
    toolchain_of(run.cases, [case.id for case in run.samples], verifier)
    if (
        ready := checkout.run(verifier, ["-c", _SCORE], {"responses.json": b"[]"}, SECONDS)
    ).status != 0:
        raise SandboxError(
            f"Upstream's scorer does not start: {ready.stderr.decode(errors='replace')[:300]}"
        )

    pairs = [(case, row) for case, row in zip(run.samples, run.rows, strict=True) if row]
    scores = map_on_cores(
        lambda pair: _score(checkout, verifier, pair[1]), pairs, "Upstream is scoring", on_event
    )
    disagreements, forced_zeros = [], []
    for (case, _), (score, said) in zip(pairs, scores, strict=True):
        assert case.grade
        pair = ScorePair(
            case.id.case, case.id.epoch, case.grade.score, score, said or case.grade.detail
        )
        if score is None and case.grade.forced_zero:
            forced_zeros.append(pair)
        elif score != case.grade.score and repr(score) != repr(case.grade.score):  # NaN
            disagreements.append(pair)
    return Crosscheck(
        bundle_id, checkout.commit, run.method, len(pairs), disagreements, forced_zeros
    )


def _score(checkout: Checkout, verifier: Verifier, row: Record) -> tuple[int | float | None, str]:
    """One row to a sandbox, since one abort or hang would end upstream's whole file."""
    done = checkout.run(verifier, ["-c", _SCORE], {"responses.json": upstream_json([row])}, SECONDS)
    try:
        return dig(parse_json(done.collected or b""), int | float, 0, "score"), ""
    except ValueError:
        said = done.stderr.decode(errors="replace")[:200]
        return None, f"upstream ended with {done.describe()} {said}".strip()
