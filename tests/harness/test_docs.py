"""The Python in the docs runs as written."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from sealbench import api, suites
from sealbench.suites import dialogue, grade, suite, upstream

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def python_in(page):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_api_example(endpoint, prompts, verifier, monkeypatch, capsys):
    monkeypatch.setattr(api, "open_verifier", lambda: verifier)
    scripted = f"endpoint={endpoint.url!r}, model='m', prompts={str(prompts())!r}"
    exec(python_in("api.md").replace('profile="smoke"', scripted), {})
    assert capsys.readouterr().out.count("""1.0 '{"answer": "1"}'""") == 2
    assert api.resume("runs/from-python").bundle == Path("runs/from-python/from-python.zip")
    with pytest.raises(api.InputError, match="Name one model"):
        api.run()


def test_the_new_suite_example(sealbench, endpoint, monkeypatch):
    module = ModuleType("sealbench.suites.ports")
    for source in (dialogue, grade, suite, upstream):
        vars(module).update({k: v for k, v in vars(source).items() if not k.startswith("_")})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(suites._PLACES, "ports", "ports:PORTS")
    exec(python_in("architecture.md"), vars(module))
    endpoint.on_probe = lambda request: "22"
    ran = sealbench("run", "--endpoint", endpoint.url, "--model", "m", "--suite", "ports")
    assert (ran.json["earned"]["score"], ran.json["floor"]) == (1, 0)
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = [
        (page.name, file, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text())
        if not (target := page.parent / file if file else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
