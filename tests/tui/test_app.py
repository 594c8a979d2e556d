import json
import shlex
import shutil
import threading
from pathlib import Path

import pytest

from sealbench_tui.app.survey import take_survey
from sealbench_tui.app.widgets import new_run_form
from sealbench_tui.cli import execute
from tests.support import bags, judged
from tests.support.app import person, screen_text
from tests.support.endpoint import GOOD, Http, completion
from tests.support.processes import servers_of
from tests.support.scores import solving
from tests.support.stores import ollama_pull

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

HOSTILE = "[bold red]x[/] [@click=app.quit]y[/] [/oops] \x1b[2J\u202e"
SHOWN = "[bold red]x[/] [@click=app.quit]y[/] [/oops] \\x1b[2J\\u202e"


def only_run():
    (folder,) = Path("runs").iterdir()
    return folder


def without_times(folder):
    """A journal, less what a clock decides."""
    entries = [json.loads(line) for line in (folder / "journal.jsonl").read_text().splitlines()]
    for entry in entries:
        del entry["at"]
        entry.get("exchange", {}).update(at=None, seconds=None)
        if "gate" in entry:
            entry["gate"]["evidence"] = entry["gate"]["evidence"].partition("; the rest will take")[
                0
            ]
    return entries


@pytest.fixture
def own_profile(toy, profile):
    def install(variant):
        (folder := Path(".config/sealbench/profiles")).mkdir(parents=True)
        profile(model := toy(variant)).rename(folder / "toy.toml")
        return model

    return install


async def test_a_model_of_ollama_is_offered_and_served(stores, toy, llama_server):
    ollama_pull(stores.ollama, model=toy())
    async with person(survey=take_survey) as user:
        await user.sees("toy:latest        fits")
        await user.chooses("ollama:toy:latest")
        await user.fills(backend=llama_server.backend)
        await user.press("enter")
        await user.sees("Preflight passed")
    plan = json.loads((only_run() / "run.json").read_bytes())
    assert plan["model"]["backend"] == llama_server.backend


@pytest.mark.usefixtures("llama_server")
@pytest.mark.parametrize("variant", ["clean", "leak"])
async def test_the_whole_flow_on_the_real_server(variant, own_profile, sealbench):
    model = own_profile(variant)
    async with person(survey=take_survey) as user:
        await user.sees("toy ")
        await user.chooses("toy")
        await user.press("tab", "tab", "3", "enter")
        if variant == "leak":
            await user.sees("Preflight stopped: parser_incompatibility")
            await user.sees('Set think_tag = "<think>"')
            await user.press("f")
        await user.passes("Preflight")
        await user.sees("Let me check this.")
        await user.press("l")
        await user.sees("Server log")
        await user.press("escape")
        await user.passes("Single", "Subset")
        await user.sees("No better than a constant answer")
        assert not servers_of(model)
        await user.press("r")
        await user.sees("Reproduced")
        await user.press("y")
        command = shlex.split(user.app.clipboard)

    (bundle,) = only_run().glob("*.zip")
    again = sealbench(*command[1:], "--out", "again").json
    assert (again["counts"], again["cases"]) == tuple(
        bags.read(bundle, "summary.json")[k] for k in ("counts", "cases")
    )


async def test_the_app_and_the_command_write_the_same_journal_and_scores(
    endpoint, prompts, run_scripted
):
    endpoint.on_case = lambda number, request: json.dumps({"answer": f"0.{number}"})
    async with person() as user:
        await user.starts_on(endpoint, prompts(12))
        await user.passes("Preflight", "Single", "Subset")
        await user.sees("The seal holds")
    headless = run_scripted(cases=12).json
    assert without_times(only_run()) == without_times(Path("out"))
    (bundle,) = only_run().glob("*.zip")
    for name in ("upstream/judge_responses.json", "upstream/stats.json", "controls.jsonl"):
        assert bags.payload(bundle)[name] == bags.payload(headless["bundle"])[name]


async def test_forcing_asks_first_and_hostile_text_is_shown_literally(endpoint, prompts):
    endpoint.on_case = lambda *_: completion("</think>" + HOSTILE, reasoning=HOSTILE)
    async with person(size=(240, 40)) as user:
        await user.starts_on(endpoint, prompts(1))
        await user.passes("Preflight")
        await user.sees("Single stopped: parser_incompatibility")
        assert screen_text(user.app).count(SHOWN) >= 3  # reasoning, content and evidence
        await user.press("x", "n")
        assert "Single stopped" in screen_text(user.app)
        await user.press("x", "y")
        await user.sees("Single forced:")
        await user.press("enter")
        await user.passes("Subset")
        await user.sees("Full stopped")
        await user.press("x", "y")
        await user.sees("past single, full")
        await user.press("3")
        await user.sees(SHOWN)


async def test_pause_leave_and_resume_lose_no_reply(endpoint, prompts):
    release = threading.Semaphore(1)
    endpoint.on_case = lambda *_: release.acquire(timeout=60) and GOOD
    async with person() as user:
        await user.starts_on(endpoint, prompts(4))
        await user.passes("Preflight", "Single")
        await user.until(lambda: endpoint.asked == [0, 1])
        await user.press("p")
        release.release()
        await user.sees("Cases: 2 of 2")
        assert ("Paused" in screen_text(user.app), endpoint.asked) == (True, [0, 1])
        await user.press("p")
        await user.until(lambda: endpoint.asked == [0, 1, 2])
        await user.press("ctrl+q")
        await user.sees("Storing the reply under way")
        release.release(9)
        await user.until(lambda: user.app.return_code == 0)
    async with person() as user:
        await user.sees("Resume (1)")
        await user.press("f3", "enter")
        await user.passes("Preflight", "Single", "Subset")
        await user.sees("The seal holds")
    assert endpoint.asked == [0, 1, 2, 3]


async def test_stray_keys_decide_nothing(endpoint, prompts):
    release = threading.Semaphore(1)
    endpoint.on_case = lambda number, request: (
        release.acquire(timeout=60) and ("" if number else GOOD)
    )
    async with person() as user:
        await user.starts_on(endpoint, prompts(3))
        user.app.screen_stack[1].action_start()  # a second Enter that was on its way
        await user.passes("Preflight", "Single")
        await user.sees("Subset running")
        await user.press("slash", "x", "escape", "slash", "p")
        release.release(2)
        await user.sees("Subset stopped: final_content")
        await user.press("r", "f", "x")
        assert (user.app.focused.value, len(user.app.screen_stack)) == ("prfx", 3)
        assert "Subset stopped" in screen_text(user.app)


async def test_leaving_waits_for_no_retry(endpoint, prompts):
    endpoint.on_case = lambda *_: Http(429, {}, {"Retry-After": 600})
    async with person() as user:
        await user.starts_on(endpoint, prompts(1))
        await user.passes("Preflight")
        await user.sees("trying again")
        await user.press("escape")
        await user.until(lambda: len(user.app.screen_stack) == 2)
        user.app.clear_notifications()
        await user.press("f3", "tab")
        user.app.focused.value = "x" * 5000
        await user.press("enter")
        await user.sees("The run cannot go on")
    assert endpoint.asked == [0]


async def test_errors_are_messages_and_the_run_goes_on(endpoint, prompts):
    endpoint.on_probe = lambda request: Http(401, {"error": "no"})
    async with person() as user:
        await user.starts_on(endpoint, "later.json")
        await user.sees("Cannot read later.json")
        prompts(1).rename("later.json")
        await user.press("r")
        await user.sees("Preflight stopped: endpoint")
        endpoint.on_probe = lambda request: GOOD
        await user.press("r")
        await user.sees("Preflight passed:")
        await user.press("escape")
        await user.sees("Resume (1)")


async def test_bundles_open_verify_compare_and_export(score):
    for name, solved in (("a", {0, 1}), ("b", {0})):
        shutil.copy(
            score(solving(solved, 3, model=HOSTILE), out=name).json["bundle"], f"{name}.zip"
        )
    async with person() as user:
        await user.press("f4", "c", "down", "c")
        await user.sees("do not tell A and B apart")
        await user.press("escape", "enter")
        await user.sees("earned 2 of the 3")
        await user.press("c")
        assert user.app.clipboard.startswith("sha256:")
        for key, done in (
            ("h", "Wrote a-report.html"),
            ("e", "Wrote two files"),
            ("v", "The seal holds: "),
        ):
            await user.press(key)
            await user.sees(done)
        user.app.clear_notifications()
        await user.press("3", "slash", *"wrong", "enter")
        await user.sees("Cases: 1 of 3")
        await user.pilot.click("CaseRows", offset=(3, 0))
        await user.sees("Case 2: wrong")

        Path("a.zip").write_bytes(
            Path("a.zip").read_bytes().replace(b'"solved": 2', b'"solved": 3')
        )
        await user.press("escape", "v")
        await user.sees("'data/summary.json': changed")


async def test_help_the_palette_and_the_themes():
    async with person() as user:
        await user.sees("● small")
        await user.press("f1")
        await user.sees("Choose a model and cases")
        await user.press("escape", "ctrl+t")
        assert not user.app.current_theme.dark
        await user.press("ctrl+p", *"machine")
        await user.sees("Look at this machine again")
        await user.press("enter")
        await user.sees("sudo apt-get install nodejs")


async def test_two_suites_and_a_judge_in_one_run(endpoint, monkeypatch):
    judged.register(monkeypatch)
    for suite in (judged.FIRST, judged.SECOND):
        monkeypatch.setitem(new_run_form.SUITES, suite.name, suite)
    endpoint.on_probe = lambda request: "good"
    async with person() as user:
        await user.sees("● small")
        await user.press(
            "end", "tab", "tab", "tab", "end", "up", "up", "up", "space", "down", "space"
        )
        await user.sees("2 in one run")
        await user.fills(url=endpoint.url, label="label", judge="self", more="tone")
        await user.press("enter")
        await user.sees("takes NAME=VALUE")
        await user.fills(more="tone=kind")
        await user.press("enter")
        await user.passes(*["Preflight", "Single", "Subset"] * 2)
        await user.sees("The model is its own judge.")
        await user.press("down", "enter")
        await user.sees("r Reproduce")
        await user.press("r")
        await user.sees("Reproduced")
        assert "The model earned 25%" in screen_text(user.app)
    (bundle,) = only_run().glob("*.zip")
    assert bags.read(bundle, "suites/first/summary.json")["cases"]["options"] == {"tone": "kind"}


async def test_request_settings_and_giving_up(endpoint, prompts):
    endpoint.on_case = lambda number, request: Http(400, {"error": "no"}) if number == 1 else GOOD
    async with person() as user:
        await user.fills(temperature="hot")
        await user.starts_on(endpoint, prompts(3))
        await user.sees("--temperature")
        others = "top-k=20 template-arg=enable_thinking=false"
        await user.fills(**{"temperature": 1, "reasoning-effort": "low", "other-settings": others})
        await user.press("enter")
        await user.passes("Preflight", "Single", "Subset")
        await user.sees("Give up (u)")
        await user.press("u")
        await user.sees("1 of 3 questions went unanswered")
        repeat = shlex.split(user.app.screen._command)
    chosen = {"temperature": 1, "reasoning_effort": "low", "top_k": 20}
    chosen["chat_template_kwargs"] = {"enable_thinking": False}
    assert endpoint.case_requests[-1].items() >= chosen.items()
    endpoint.requests.clear()
    assert execute([*repeat[1:], "--until", "single"]) == 0
    assert endpoint.case_requests[-1].items() >= chosen.items()


async def test_a_suite_from_the_users_own_file(endpoint):
    page = (Path(__file__).parents[2] / "docs/suites.md").read_text()
    Path("ports.py").write_text(page.partition("```python")[2].partition("```")[0])
    endpoint.on_probe = lambda request: "22"
    async with person() as user:
        await user.sees("● small")
        await user.press("end", "tab", "tab", "tab", "end", "up")
        await user.fills(url=endpoint.url, label="label", **{"suite-file": "ports.py"})
        await user.press("enter")
        await user.passes("Preflight", "Single", "Subset")
        await user.sees("ports named rightly")
        await user.press("r")
        await user.sees("Reproduced")
