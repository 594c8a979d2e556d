"""A study's folder: its frozen rule, a run's folder for each model and suite, and its bundle."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.frozen import Frozen
from sealbench.base.storage import first_problem, strict_json, write_atomically
from sealbench.bundle.collection import folder_of, study_part
from sealbench.bundle.write import write_collection
from sealbench.endpoint.client import now
from sealbench.records.folder import PLAN, STUDY_PLAN, bundle_path, check_unused
from sealbench.records.study import FinalistRule, StudyRecord
from sealbench.run.launch import answered_in
from sealbench.study.file import StudyFile
from sealbench_bundles import BundleError, open_bundle, signature_path

EARLIER = "earlier"


class StudyPlan(Frozen):
    """What a study's folder remembers. It stays on this machine."""

    file: Path
    rule: FinalistRule | None
    frozen: str


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    def place(self, model: str, suite: str) -> Path:
        return self.path / folder_of(study_part(model, suite))

    def places(self, suite: str = "*") -> list[Path]:
        """List the runs that have been planned, of models that have left the file too."""
        return sorted(p.parent for p in self.path.glob(folder_of(study_part("*", suite)) + PLAN))

    def plan(self) -> StudyPlan | None:
        if not os.path.isfile(path := self.path / STUDY_PLAN):  # noqa: PTH113
            return None
        try:
            return StudyPlan.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is damaged ({first_problem(error)}). Restore it.") from error

    def check_takes(self, study: StudyFile) -> None:
        """Raise if the folder holds other work, or replies under another finalist rule."""
        if (plan := self.plan()) is None:
            check_unused(self.path)
        elif plan.rule != study.rule and any(map(answered_in, self.places())):
            was = f"the rule ({plan.rule.shown})" if plan.rule else "no rule"
            rule = dict(study.rule or {})
            changed = (key for key, value in plan.rule or () if rule.get(key) != value)
            raise study.table.inner("finalists").mistake(
                next(changed, None),
                f"The study in {self.path} began with {was}, and that is frozen, so that no result "
                "can shape it. Restore it, or start a new study with another --out.",
            )

    def freeze(self, study: StudyFile) -> StudyPlan:
        was = self.plan()
        frozen = was.frozen if was and was.rule == study.rule else now()
        plan = StudyPlan(file=study.table.file.absolute(), rule=study.rule, frozen=frozen)
        write_atomically(self.path / STUDY_PLAN, strict_json(plan, indent=1))
        return plan

    def seal(
        self, bundles: Mapping[str, Path], record: StudyRecord, complete: bool
    ) -> tuple[Path, str]:
        """Seal the study's bundle. One that was sealed before moves to `earlier`."""
        path = bundle_path(self.path, complete)
        fresh = self.path / ".sealing" / path.name
        fresh.parent.mkdir(exist_ok=True)
        bundle_id = write_collection(fresh, bundles, record)
        for older in (bundle_path(self.path, each) for each in (True, False)):
            if older.exists() and _id_of(older) != bundle_id:
                set_aside(older)
        fresh.replace(path)
        for leftover in fresh.parent.iterdir():
            leftover.unlink()
        fresh.parent.rmdir()
        return path, bundle_id


def set_aside(bundle: Path) -> None:
    """Move a bundle and its signature out of the way. It may have been shared, so it is kept."""
    mark = (_id_of(bundle) or "damaged").removeprefix("sha256:")[:12]
    target = bundle.parent / EARLIER / f"{bundle.stem}-{mark}.zip"
    target.parent.mkdir(exist_ok=True)
    if signature_path(bundle).exists():
        signature_path(bundle).replace(signature_path(target))
    bundle.replace(target)


def _id_of(bundle: Path) -> str | None:
    try:
        with open_bundle(bundle) as opened:
            return opened.id
    except BundleError:
        return None
