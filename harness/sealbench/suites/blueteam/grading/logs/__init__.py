"""Log triage, and the agent's investigations."""

from sealbench.suites.blueteam.grading.logs.grader import LogsGrader

GRADER = LogsGrader()
