"""What an earlier release stored must open in every later one. These fixtures never change."""

from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_bundle_of_format_1_reproduces(sealbench):
    ran = sealbench("reproduce", FIXTURES / "format-1.zip")
    assert (ran.json["status"], ran.json["rescored"]) == ("reproduced", 12)
    assert ran.json["summary"]["earned"]["solved"] == 5
