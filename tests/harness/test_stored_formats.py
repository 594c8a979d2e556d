"""What an earlier release stored must open in every later one. These fixtures never change."""

import shutil
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_bundle_of_format_1_reproduces(sealbench):
    ran = sealbench("reproduce", FIXTURES / "format-1.zip")
    assert (ran.json["status"], ran.json["rescored"]) == ("reproduced", 12)
    assert ran.json["summary"]["earned"]["solved"] == 5
    assert ran.json["summary"]["shared_seed"] is True  # its server revealed a fixed seed


def test_an_unfinished_run_of_format_1_resumes(sealbench, endpoint):
    shutil.copytree(FIXTURES / "unfinished-1", "old")
    endpoint.on_case = lambda number, request: f'{{"answer": "key{number}"}}'
    ran = sealbench("resume", "old", "--endpoint", endpoint.url)
    assert (endpoint.asked, ran.json["earned"]["solved"]) == ([3], 3)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
