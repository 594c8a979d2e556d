import pytest

from sealbench.bundle.consistency import read_result
from sealbench.leaderboard.board import Entry, build_leaderboard
from tests.support.boards import quiz_bundle

SCORES = {"weak": [1] * 3 + [0] * 13, "best": [1] * 15 + [0], "close": [0] * 2 + [1] * 14}


def test_rows_are_best_first_and_unscored_last(sealbench):
    entries = [Entry("down", "quiz", "blocked", reason="endpoint: no reply")]
    for name, scores in SCORES.items():
        entries.append(Entry(name, "quiz", "complete", read_result(quiz_bundle(name, scores))[0]))
    found = build_leaderboard(entries).as_json()
    assert [(r["model"], r["status"], r["rank_range"]) for r in found["leaderboard"]] == [
        ("best", "complete", [1, 2]),
        ("close", "complete", [1, 2]),
        ("weak", "complete", [3, 3]),
        ("down", "blocked", None),
    ]
    assert found["leaderboard"][0]["earned"]["score"] == pytest.approx(15 / 16)
    assert found["leaderboard"][-1]["earned"] is None
    assert "cannot tell it from close" in found["rankings"][0]["verdict"]
    print(sealbench("leaderboard", *(f"{n}/{n}.zip" for n in SCORES), as_json=False).stdout)
