"""A run's folder, which one process at a time may write."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

from filelock import FileLock, Timeout
from pydantic import Field, TypeAdapter

from sealbench.base.errors import InputError
from sealbench.base.storage import first_problem, write_atomically
from sealbench.base.text import without_home
from sealbench.records.gates import Gate
from sealbench.records.plan import Plan
from sealbench.records.provenance import FORMAT_VERSION
from sealbench.suites.cases import records_sha256, texts_sha256
from sealbench.suites.registry import SUITE_NAME
from sealbench_bundles import portable_name

PLAN, JOURNAL, SERVER_LOG = "run.json", "journal.jsonl", "server.log"
PROFILE, SUITE_LIST, STUDY_PLAN = "as-run.toml", "suites.json", "study-plan.json"
RUNS = Path("runs")
_SUITE_NAMES = TypeAdapter(list[Annotated[str, Field(pattern=SUITE_NAME)]])
UPSTREAM_FILES = RESPONSES, JUDGED, STATS = "responses.json", "judge_responses.json", "stats.json"


def default_folder(label: str, suite: str) -> Path:
    stamp = datetime.now().strftime("%Y%m%d-%H%M%S")
    return RUNS / portable_name(f"{stamp}-{suite}-{without_home(label)}").lower()


def bundle_path(folder: Path, complete: bool = True) -> Path:
    name = portable_name(folder.resolve().name)
    return folder / (f"{name}.zip" if complete else f"{name}-incomplete.zip")


def holds_run(folder: Path) -> bool:
    return (folder / PLAN).exists() or (folder / SUITE_LIST).exists()


def check_unused(folder: Path) -> None:
    """Raise unless a run or a score can go here without replacing anything."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out {folder} is a file. Name a folder.")
    if (folder / STUDY_PLAN).exists():
        raise InputError(f"{folder} already holds a study. Name another --out.")
    if holds_run(folder):
        raise InputError(
            f"{folder} already holds a run. Name another --out, "
            f"or go on with that one: sealbench resume {folder}"
        )
    bundles = (bundle_path(folder, complete).name for complete in (True, False))
    names: Iterable[str] = (JOURNAL, SERVER_LOG, PROFILE, JUDGED, STATS, *list(Gate)[1:], *bundles)
    if taken := next((name for name in names if (folder / name).exists()), None):
        raise InputError(f"{folder} already holds {taken} from another run. Name another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock the folder. The kernel drops a lock with its process, so a crash leaves none."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another sealbench process is writing {folder}. Wait for it, or stop it."
        ) from None
    try:
        for leftover in folder.glob(".*.partial"):
            if re.fullmatch(r"\.[0-9a-f]{32}\.partial", leftover.name):
                leftover.unlink()
        yield
    finally:
        lock.release()


def save_plan(folder: Path, plan: Plan) -> None:
    fields = plan.model_dump() | {"format_version": FORMAT_VERSION}
    write_atomically(folder / PLAN, json.dumps(fields, indent=1, default=str).encode())


def suites_in(folder: Path) -> list[str]:
    """List the suites of a run of several. Empty for any other folder."""
    if not (path := folder / SUITE_LIST).is_file():
        return []
    try:
        return _SUITE_NAMES.validate_json(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged. It lists the run's suites.") from error


def check_holds_plan(folder: Path) -> None:
    if (folder / STUDY_PLAN).is_file():
        raise InputError(f"{folder} holds a study. Go on with: sealbench study FILE --out {folder}")
    if not (folder / PLAN).is_file():
        raise InputError(f"{folder} holds no run: it has no {PLAN}. Name the run's --out folder.")


def load_plan(folder: Path) -> Plan:
    check_holds_plan(folder)
    path = folder / PLAN
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and fields.get("format_version") not in range(
            1, FORMAT_VERSION + 1
        ):
            raise InputError(f"{folder} has a run format that this sealbench lacks. Upgrade it.")
        plan = Plan.model_validate(fields)
    except ValueError as error:
        raise InputError(f"{path} is damaged ({first_problem(error)}). Restore it.") from error
    hashes = records_sha256(plan.records), texts_sha256(plan.attachments)
    if hashes != (plan.source.sha256, plan.source.attachments_sha256):
        raise InputError(f"The cases in {path} were changed. Restore them, or start a new run.")
    return plan
