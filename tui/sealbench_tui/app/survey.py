"""What the first screen needs to know: the machine, the profiles, and what is in runs/."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.catalog import Listing, list_profiles
from sealbench.doctor import Finding, examine_machine
from sealbench.records.folder import PLAN, RUNS, SUITE_LIST, bundle_path
from sealbench_profiles import observe_machine


@dataclass(frozen=True)
class Survey:
    findings: list[Finding]
    profiles: list[Listing]
    suggested: str  # the profile to start on


def take_survey() -> Survey:
    profiles = list_profiles()
    has_gpu = bool(observe_machine().cards)
    fitting = has_gpu and any(p.name == "qwen-9b" and p.fits for p in profiles)
    return Survey(examine_machine(), profiles, "qwen-9b" if fitting else "smoke")


def _newest_first(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def unfinished_runs() -> list[Path]:
    folders = [plan.parent for name in (PLAN, SUITE_LIST) for plan in RUNS.glob(f"*/{name}")]
    return _newest_first([folder for folder in folders if not bundle_path(folder).exists()])


def nearby_bundles() -> list[Path]:
    found = [*Path().glob("*.zip"), *RUNS.glob("*.zip"), *RUNS.glob("*/*.zip")]
    return _newest_first([path for path in found if path.is_file()])
