from pathlib import Path

import pytest

from tests.support.app import person, screen_text
from tests.support.boards import quiz_bundle

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_from_the_list_of_bundles_to_the_replies_side_by_side():
    scores = {"[b]weak": [0] * 12, "best": [1] * 12, "close": [0] + [1] * 11}
    for number, (name, earned) in enumerate(scores.items()):
        quiz_bundle(name, earned, out=f"runs/{number}", said=f"says {name}\x1b[2J")
    quiz_bundle("few", [1] * 3, out="runs/few")
    Path("photos.zip").write_text("no bundle")

    async with person() as user:
        await user.sees("● small")
        await user.press("f4", "l")
        await user.sees("best leads with 100.0%, but 12 cases cannot tell it from close")
        rows = [line.split()[:3] for line in screen_text(user.app).splitlines() if "%  " in line]
        assert rows[1:] == [
            ["│▸best", "1-2", "100.0%"],
            ["│", "close", "1-2"],
            ["│", "[b]weak", "3"],
        ]
        for keys, shown in (
            ([], "1 ranked apart"),
            (["end"], "[b]weak is 100.0 points behind best, which is clear"),
            (["right"] * 9, "even"),
            (["2"], "Score against time"),
            (["space"], "Score under a deadline"),
            (["4"], "photos.zip is left out"),
            (["3", "enter"], "0 says close\\x1b[2J"),
            (["right"], "0 says [b]weak"),
            (["t"], "Case 0. Answer."),
            (["escape", "escape", "1", "s"], "have different cases"),
            (["h"], "Wrote leaderboard.html"),
            (["enter"], "The seal holds"),
        ):
            await user.press(*keys)
            await user.sees(shown)
