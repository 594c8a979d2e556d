"""A run as the app starts or resumes it: the same calls as the commands, with a person steering."""

from dataclasses import dataclass
from pathlib import Path

from sealbench import api
from sealbench.base.progress import Progress
from sealbench.records.events import Event, MultiSuiteResult, RunResult, SuiteBegan
from sealbench.records.plan import Plan
from sealbench.verifier.choice import would_build_image
from sealbench_tui.app.task import Task


@dataclass
class RunSession:
    config: api.RunConfig | None = None  # of a new run
    folder: Path | None = None  # known once the run has begun
    plan: Plan | None = None  # of the suite under way

    def work(self, task: Task) -> RunResult | MultiSuiteResult:
        """Start the run. Called again after an error, it goes on with whatever was stored."""

        def on_event(event: Event) -> None:
            if isinstance(event, SuiteBegan):
                self.folder = event.run_dir
            task.on_event(event)

        if would_build_image():
            on_event(Progress("Building the verifier image (once)"))
        if self.folder:
            return api.resume(self.folder, on_event=on_event, control=task)
        return api.run(config=self.config, on_event=on_event, control=task)
