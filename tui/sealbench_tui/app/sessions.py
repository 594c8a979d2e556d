"""A run as the app starts or resumes it: the same calls as the commands, with a person steering."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sealbench.choices import RunChoices
from sealbench.events import Progress
from sealbench.results.outcome import Outcome
from sealbench.runs.folder import holds_run, load_plan
from sealbench.runs.plan import Plan
from sealbench.runs.series import SeriesOutcome, folder_for, is_series, resume_runs, start_runs
from sealbench.runs.steering import Steering
from sealbench.verifier import open_verifier
from sealbench.verifier.choice import would_build_image
from sealbench_tui.app.job import Job


@dataclass
class RunSession:
    choices: RunChoices | None = None
    folder: Path | None = None
    suites: Sequence[str] = ()
    plan: Plan | None = None  # known once the job has begun
    suite: str = ""  # the one under way, in a run of several

    @property
    def place(self) -> Path | None:
        """The folder of the suite that is under way."""
        return self.folder and self.folder / self.suite

    def work(self, job: Job) -> Outcome | SeriesOutcome:
        """Called again after an error, it goes on with whatever was stored."""
        if would_build_image():
            job.on_event(Progress("Building the verifier image (once)"))
        verifier, steering = open_verifier(), Steering(operator=job)
        if self.folder and (self.choices is None or holds_run(self.folder)):
            self.plan = None if is_series(self.folder) else load_plan(self.folder)
            return resume_runs(self.folder, verifier, steering, job.on_event)
        assert self.choices
        plans = [each.plan(verifier, job.on_event) for each in self.choices.for_each(self.suites)]
        self.plan, self.folder = plans[0], folder_for(plans)
        return start_runs(plans, self.folder, verifier, steering, job.on_event)
