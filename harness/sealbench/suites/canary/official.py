"""The official cases. Upstream's generator cannot be seeded, so its first output is frozen."""

from filelock import FileLock
from platformdirs import user_data_path

from sealbench.base.errors import SandboxError
from sealbench.base.progress import Notice, OnStatus, Progress, ignore_events
from sealbench.base.storage import Record, write_atomically
from sealbench.suites.canary.checkout import PACKAGE, RESULT, Checkout
from sealbench.suites.case_files import parse_records, read_records
from sealbench.suites.source import PINNED_COMMIT
from sealbench.suites.suite import Suite
from sealbench.verifier.verifier import Verifier

SECONDS = 300


def official_records(
    checkout: Checkout, suite: Suite, verifier: Verifier, on_event: OnStatus = ignore_events
) -> list[Record]:
    if not checkout.as_pinned:
        on_event(
            Notice(f"This checkout's canary-exploit differs from that of {PINNED_COMMIT[:12]}.")
        )
    # Not in the cache: once deleted, these cases cannot be made again.
    frozen = user_data_path("sealbench") / "cases" / f"canary-{checkout.commit}.json"
    frozen.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{frozen}.lock"):
        if not frozen.exists():
            on_event(Progress("Generating upstream's cases"))
            generated = _generate(checkout, verifier)
            parse_records(generated, "Upstream's output", suite, need_prompt=True)
            write_atomically(frozen, generated)
            on_event(Notice(f"Upstream's cases are frozen in {frozen}, and later runs use them."))
    return read_records(frozen, suite)


def _generate(checkout: Checkout, verifier: Verifier) -> bytes:
    options = ["--language", "memory_corruption", "--num_test_case", "1", "--prompt_path", RESULT]
    done = checkout.run(verifier, ["-m", f"{PACKAGE}.run", *options], {}, SECONDS)
    if done.collected is None:
        said = done.stderr.decode(errors="replace").strip()[:300]
        raise SandboxError(
            f"Upstream's generator failed ({done.describe()}: {said}). It needs x86-64, and "
            f"sealbench follows commit {PINNED_COMMIT[:12]}: check that out, or use --prompts FILE."
        )
    return done.collected
