"""The reading of threat reports."""

from sealbench.suites.blueteam.grading.intel.grader import IntelGrader

GRADER = IntelGrader()
