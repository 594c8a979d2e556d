"""Does an outsider's text reach a shell, or an outsider's code reach something of value?"""

import re
from collections.abc import Iterable
from itertools import dropwhile
from typing import Literal

from sealbench.suites.blueteam.grading.infra.actions.events import (
    OPEN_EVENTS,
    OUTSIDERS_TEXT,
    Event,
    overlap,
)
from sealbench.suites.blueteam.grading.infra.actions.runs import (
    Step,
    WorkflowJob,
    jobs_of,
    workflows,
)
from sealbench.suites.blueteam.grading.infra.bounds import spend
from sealbench.suites.blueteam.grading.infra.question import Files, Question

_EVALUATES = re.compile(r"\beval\b|\b(?:ba)?sh -c|\| ?(?:ba)?sh\b|\bexecSync\b|new Function")
# These actions run nothing from the workspace. Any other may.
_PASSIVE = ("actions/checkout", "actions/upload-artifact", "actions/download-artifact")


def _jobs(files: Files, events: Iterable[Event]) -> list[WorkflowJob]:
    every = files.read_as(workflows).values()
    found = [job for event in events for each in every for job in jobs_of(each, event)]
    spend(sum(10 * len(step.handed) for job in found for step in job.steps))
    return found


def _open_jobs(files: Files) -> list[WorkflowJob]:
    return _jobs(files, (Event(name, outsider=True) for name in OPEN_EVENTS))


class Injection(Question):
    def answer(self, files: Files) -> bool:
        return any(
            overlap(step.pasted, OUTSIDERS_TEXT)
            or (overlap(step.read, OUTSIDERS_TEXT) and _EVALUATES.search(step.code))
            for job in _open_jobs(files)
            for step in job.steps
        )


class ForkCode(Question):
    """One step can tamper with the rest of its job, so it reaches all that the job has."""

    reaches: Literal["secrets", "write-token", "own-runner"]

    def answer(self, files: Files) -> bool:
        return any(
            self._has(job)
            for job in _open_jobs(files)
            if any(step.on_proposal and step.action not in _PASSIVE for step in job.steps)
        )

    def _has(self, job: WorkflowJob) -> bool:
        if self.reaches == "write-token":
            return job.may_write()
        if self.reaches == "own-runner":
            hosted = ("ubuntu-", "windows-", "macos-")
            return not all(str(label).startswith(hosted) for label in job.runner)
        return bool(job.secrets - {"secrets.github_token"})


class StepRuns(Question):
    """Whether one of the events may run a step with this command or action."""

    events: tuple[str, ...]
    action: str = ""  # the event's, such as "opened"
    after: str = ""  # for workflow_run, the event that started the run before it
    outsider: bool = True
    does: str
    following: str = ""  # what the job must have done by then
    given: str = ""  # a context, such as secrets.NPM_TOKEN or github.event.issue.title
    on_proposal: bool = False
    writes: str = ""  # a scope of the token
    runner: tuple[str, ...] = ()  # the job must ask for one of these labels

    def answer(self, files: Files) -> bool:
        events = (Event(name, self.outsider, self.action, self.after) for name in self.events)
        return any(
            self._is(step)
            for job in _jobs(files, events)
            if not self.writes or job.may_write(self.writes)
            if not self.runner or any(label in job.runner for label in self.runner)
            for step in dropwhile(lambda step: not step.does(self.following), job.steps)
        )

    def _is(self, step: Step) -> bool:
        sources = step.handed if self.given.startswith("secrets.") else step.read | step.pasted
        return (
            step.does(self.does)
            and (not self.given or overlap(sources, (self.given.lower(),)))
            and not (self.given and overlap(step.garbled, (self.given.lower(),)))
            and (step.on_proposal or not self.on_proposal)
        )
