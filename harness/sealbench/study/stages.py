"""Runs a study in stages: every preflight, the suites for all, and those for the finalists."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sealbench.base.errors import Cancelled
from sealbench.bundle.collection import study_part
from sealbench.bundle.consistency import read_result
from sealbench.leaderboard.board import Entry, build_leaderboard
from sealbench.records.events import ModelBegan, PartResult, Stage, StudyBegan
from sealbench.records.folder import bundle_path, locked
from sealbench.records.gates import Gate
from sealbench.records.leaderboard import Row
from sealbench.records.plan import Plan
from sealbench.records.study import StudyRecord, Unscored
from sealbench.records.summary import Status
from sealbench.run.config import RunConfig
from sealbench.run.control import Context
from sealbench.scoring.evaluation import Evaluation
from sealbench.study.checking import leaderboard_of
from sealbench.study.file import StudyFile
from sealbench.study.finalists import NO_SCORE, finalists_of, shortfalls, skipped
from sealbench.study.folder import StudyFolder
from sealbench.study.models import ModelJob, run_model
from sealbench.study.planning import Part, Planner
from sealbench.study.result import StudyResult


def run_study(study: StudyFile, config: RunConfig, context: Context) -> StudyResult:
    """Start a study or go on with it. A mistake in its file raises before anything is written."""
    folder = StudyFolder(context.host.folder)
    folder.check_takes(study)
    stages = Stages(Planner.of(study, folder, context), config)
    context.host.open()
    with locked(folder.path):
        frozen = folder.freeze(study).frozen
        try:
            stages.run()
        except (KeyboardInterrupt, Cancelled):
            stages.interrupted = True
        return stages.finish(frozen)


class Stages:
    """One go at a study: what it has to ask, and what has come of that so far."""

    def __init__(self, planner: Planner, config: RunConfig) -> None:
        self.study, self.folder, self.context = planner.study, planner.folder, planner.context
        self.interrupted, self._planner = False, planner
        self._parts = [(model, suite) for suite in self.study.suites for model in self.study.models]
        self._bundles = {part: path for part in self._parts if (path := planner.sealed(part))}
        self._results: dict[Part, Evaluation] = {}
        self._stopped: dict[Part, PartResult] = {}
        # More results can only raise the best score, so a model that falls short now stays out.
        out = {model for model, lacks in self._shortfalls().items() if lacks}
        unsealed = (part for part in self._parts if part not in self._bundles)
        due = [part for part in unsealed if not (self._is_final(part) and part[0] in out)]
        self._plans = planner.plans(due, config)

    def run(self) -> None:
        for part, plan in self._plans.items():
            self._planner.open(part, plan)
        study, until = self.study, self.context.policy.until
        self.context.on_event(StudyBegan([*study.models], [*study.suites], self.folder.path))
        for part, path in self._bundles.items():
            earned = self._result(part).summary.earned
            self.context.on_event(PartResult(*part, "complete", path, earned))
        if len(self._plans) > 1 or until is Gate.PREFLIGHT:  # a single run begins with its own
            self._stage("preflight", self._plans)
        if until is not Gate.PREFLIGHT:
            self._stage("suites", (part for part in self._plans if not self._is_final(part)))
        if until is Gate.FULL:
            finalists = finalists_of(study.rule, self._deciding_rows())
            self._stage(
                "finalists", (p for p in self._plans if self._is_final(p) and p[0] in finalists)
            )

    def finish(self, frozen: str) -> StudyResult:
        """Rank what there is, and seal it unless the study was cut short."""
        lacking = self._shortfalls()
        unscored = [self._unscored(p, lacking) for p in self._parts if p not in self._bundles]
        left_out = {(each.model, each.suite) for each in unscored if each.status == "skipped"}
        blocked = [result for part, result in self._stopped.items() if part not in left_out]
        status: Status = "interrupted" if self.interrupted else "blocked" if blocked else "complete"
        record = StudyRecord(
            models=[*self.study.models],
            suites=[*self.study.suites],
            finalists_only=[
                name for name, each in self.study.suites.items() if each.finalists_only
            ],
            rule=self.study.rule,
            frozen=frozen if self.study.rule else None,
            finalists=finalists_of(self.study.rule, self._deciding_rows()),
            unscored=unscored,
        )
        sealed = [part for part in self._parts if part in self._bundles]
        results = {study_part(*part): self._result(part) for part in sealed}
        path = bundle_id = None
        if sealed and not self.interrupted and self.context.policy.until is Gate.FULL:
            bundles = {study_part(*part): self._bundles[part] for part in sealed}
            path, bundle_id = self.folder.seal(bundles, record, status == "complete")
        board = leaderboard_of(record, results, path or bundle_path(self.folder.path), bundle_id)
        return StudyResult(self.folder.path, status, record, board, blocked, path, bundle_id)

    def _stage(self, stage: Stage, parts: Iterable[Part]) -> None:
        by_model: dict[str, dict[str, Plan]] = {}
        for model, suite in parts:
            if (model, suite) not in self._stopped and (model, suite) not in self._bundles:
                by_model.setdefault(model, {})[suite] = self._plans[model, suite]
        jobs = [
            ModelJob(model, self.folder.place(model, next(iter(plans))).parent, plans)
            for model in self.study.models
            if (plans := by_model.get(model))
        ]
        context = self.context
        if stage == "preflight":
            context = replace(context, policy=replace(context.policy, until=Gate.PREFLIGHT))
        for number, job in enumerate(jobs, start=1):
            context.control.check(idle=True)
            context.on_event(ModelBegan(job.name, stage, number, len(jobs)))
            self._take(run_model(job, context))

    def _take(self, results: Sequence[PartResult]) -> None:
        for result in results:
            part = result.model, result.suite
            if result.bundle:
                self._bundles[part] = result.bundle
            if result.status == "blocked":
                self._stopped[part] = result
        if any(result.status == "interrupted" for result in results):
            raise Cancelled

    def _is_final(self, part: Part) -> bool:
        return self.study.suites[part[1]].finalists_only

    def _result(self, part: Part) -> Evaluation:
        if part not in self._results:
            self._results[part] = read_result(self._bundles[part])[0]
        return self._results[part]

    def _deciding_rows(self) -> list[Row]:
        suite = self.study.rule and self.study.rule.suite
        results = {part: self._result(part) for part in self._bundles if part[1] == suite}
        return build_leaderboard(Entry(*p, r.summary.status, r) for p, r in results.items()).rows

    def _shortfalls(self) -> dict[str, list[str]]:
        return shortfalls(self.study.rule, self._deciding_rows()) if self.study.rule else {}

    def _unscored(self, part: Part, lacking: dict[str, list[str]]) -> Unscored:
        """Say why there is no result. The evidence stays out, since it may quote a reply."""
        named, stopped = {"model": part[0], "suite": part[1]}, self._stopped.get(part)
        is_over = not self.interrupted and self.context.policy.until is Gate.FULL
        lacks = lacking.get(part[0], [NO_SCORE] * is_over)
        if self._is_final(part) and lacks:
            return skipped(*part, lacks)
        if stopped:
            return Unscored(**named, status="blocked", reason=stopped.cause)
        return Unscored(**named, status="pending", reason="not yet asked to the end")
