import tomllib
from pathlib import Path

import pytest

from sealbench.study.file import read_study
from tests.support.app import person, screen_text
from tests.support.studies import write_study

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_the_form_writes_a_file_that_the_command_takes(endpoint):
    async with person() as user:
        await user.sees("● small")
        await user.press("f6", "tab", "space", "down", "f", "tab")
        await user.fills(another=f"{endpoint.url},model=lab/7b,reasoning-effort=low", within=5)
        await user.fills(**{"study-limit": 1})
        await user.press("enter")
        await user.sees("[x] 7b")
        await user.press("enter")
        await user.sees("Study study.toml")

    assert read_study(Path("study.toml")).rule.shown == "on blueteam, within 5 points of the best"
    assert tomllib.loads(Path("study.toml").read_text()) == {
        "suites": [
            {"name": "blueteam", "limit": 1},
            {"name": "blueteam-holdout", "limit": 1, "finalists_only": True},
        ],
        "finalists": {"within": 0.05},
        "models": {"7b": {"endpoint": endpoint.url, "model": "lab/7b", "reasoning_effort": "low"}},
    }


async def test_a_blocked_model_is_shown_and_the_study_is_resumed_once_it_is_mended(endpoint):
    file = Path(write_study(endpoint, more="key_variable = 'NOT_SET'"))
    async with person() as user:
        await user.sees("● small")
        await user.fills(**{"study-file": file})
        await user.press("f6", "enter")
        await user.sees("ended, with 1 blocked")
        assert "✓ 100.0%" in screen_text(user.app)
        assert "idle on blueteam: it could not run" in screen_text(user.app)

        file.write_text(file.read_text().replace("key_variable = 'NOT_SET'", ""))
        await user.press("escape", "f3", "enter")
        await user.sees("25.0%")
        await user.sees("Ranking")
        await user.press("escape", "f4")
        await user.sees("best, best of 2  blueteam  100.0%  runs/study/study.zip")
    assert len(endpoint.case_requests) == 8
