"""The Python in the docs runs as written."""

import re
from pathlib import Path

import pytest

from sealbench import api

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def python_in(page):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_api_example(endpoint, prompts, verifier, monkeypatch, capsys):
    monkeypatch.setattr("sealbench.verifier.open_verifier", lambda: verifier)
    scripted = f"endpoint={endpoint.url!r}, model='m', prompts={str(prompts())!r}"
    exec(python_in("api.md").replace('profile="smoke"', scripted), {})
    assert capsys.readouterr().out.count("""1.0 '{"answer": "1"}'""") == 2
    assert api.resume("runs/from-python").bundle == Path("runs/from-python/from-python.zip")
    with pytest.raises(api.InputError, match="Name one model"):
        api.run()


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
