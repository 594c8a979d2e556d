"""A period is a year, a quarter or a month: "2025", "2025-Q2" or "2025-04"."""

import re
from datetime import date

PERIOD = re.compile(r"(20[0-9]{2})(?:-Q([1-4])|-(0[1-9]|1[0-2]))?")


def _months(period):
    """The first month, counted from year 0, and how many there are."""
    match = PERIOD.fullmatch(period)
    if match is None:
        raise ValueError("unknown period")
    year, quarter, month = match.groups()
    if quarter:
        return int(year) * 12 + (int(quarter) - 1) * 3, 3
    if month:
        return int(year) * 12 + int(month) - 1, 1
    return int(year) * 12, 12


def _first_day(months):
    return date(months // 12, months % 12 + 1, 1)


def bounds(period):
    first, length = _months(period)
    return _first_day(first), _first_day(first + length)


def previous(period):
    first, length = _months(period)
    start = _first_day(first - length)
    if length == 12:
        return f"{start.year}"
    if length == 3:
        return f"{start.year}-Q{start.month // 3 + 1}"
    return f"{start:%Y-%m}"
