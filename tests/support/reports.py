"""Reads a bundle's cases as a user does, through its CSV report."""

import csv
from pathlib import Path


def report_rows(sealbench, bundle):
    ran = sealbench("report", bundle, "--format", "csv")
    assert ran.code == 0, ran.stdout
    with Path(ran.json["report"]).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return [row[name] for row in rows]
