"""A run as the app starts or resumes it: the same calls as the commands, with a person steering."""

from dataclasses import dataclass
from pathlib import Path

from sealbench.results.outcome import Outcome
from sealbench.runs.driver import resume_run, start_run
from sealbench.runs.folder import PLAN, default_folder, load_plan
from sealbench.runs.plan import Plan
from sealbench.runs.steering import Steering
from sealbench.verifier import open_verifier
from sealbench_tui.app.job import Job
from sealbench_tui.choices import RunChoices


@dataclass
class RunSession:
    choices: RunChoices | None = None
    folder: Path | None = None
    plan: Plan | None = None  # known once the job has begun

    def work(self, job: Job) -> Outcome:
        """Called again after an error, it goes on with whatever was stored."""
        verifier, steering = open_verifier(), Steering(operator=job)
        if self.folder and (self.choices is None or (self.folder / PLAN).exists()):
            self.plan = load_plan(self.folder)
            return resume_run(self.folder, verifier, steering, job.on_event)
        assert self.choices
        self.plan = self.choices.plan(verifier, job.on_event)
        self.folder = default_folder(self.plan.label, self.plan.source.suite)
        return start_run(self.plan, self.folder, verifier, steering, job.on_event)
