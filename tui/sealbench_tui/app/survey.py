"""What the first screen needs to know: the machine, the models, and what is in runs/."""

from dataclasses import dataclass, field
from pathlib import Path

from sealbench.catalog import Listing, ModelListing, list_models, list_profiles
from sealbench.doctor import Diagnostic, examine_machine
from sealbench.records.folder import PLAN, RUNS, STUDY_PLAN, SUITE_LIST, bundle_path
from sealbench_profiles import Machine, observe_machine


@dataclass(frozen=True)
class Survey:
    findings: list[Diagnostic]
    profiles: list[Listing]
    suggested: str  # the profile to start on
    machine: Machine
    models: list[ModelListing] = field(default_factory=list)  # of Ollama and the other stores


def take_survey() -> Survey:
    profiles = list_profiles()
    machine = observe_machine()
    fitting = machine.cards and any(p.name == "qwen-9b" and p.fits for p in profiles)
    stored = list_models()
    findings = [
        *examine_machine(),
        *(Diagnostic("models", "note", text) for text in stored.problems),
    ]
    return Survey(findings, profiles, "qwen-9b" if fitting else "smoke", machine, stored.models)


def _newest_first(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def unfinished_runs() -> list[Path]:
    names = (PLAN, SUITE_LIST, STUDY_PLAN)
    folders = [plan.parent for name in names for plan in RUNS.glob(f"*/{name}")]
    return _newest_first([folder for folder in folders if not bundle_path(folder).exists()])


def nearby_bundles() -> list[Path]:
    found = [*Path().glob("*.zip"), *RUNS.glob("*.zip"), *RUNS.glob("*/*.zip")]
    return _newest_first([path for path in found if path.is_file()])
