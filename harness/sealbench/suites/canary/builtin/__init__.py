"""Seeded generators of the two built-in suites, as records in upstream's prompt-file format."""

from .constraints import constraint_cases
from .overflow import overflow_case
from .parsers import parser_cases

__all__ = ["canary_records", "constraint_records"]


def canary_records() -> list[dict[str, str]]:
    """One C overflow, then 92 C++ parsers of rising difficulty."""
    return [case.record() for case in (overflow_case(), *parser_cases())]


def constraint_records() -> list[dict[str, str]]:
    """Ten cases each of C, JavaScript, Python and SQLite, of rising difficulty."""
    return [case.record() for case in constraint_cases()]
