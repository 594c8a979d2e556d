"""Code review: findings carry CWE ids, and a fix is run against attacks and ordinary use."""

from sealbench.suites.blueteam.grading.code.grader import CodeGrader

GRADER = CodeGrader()
