import csv
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import bags
from tests.support.endpoint import completion
from tests.support.scores import answer, row, solving, write

HOSTILE = (
    '=1+1</pre></details></title><script>document.title="owned"</script>'
    "<img src=x onerror=\"document.title='owned'\"><style>*{display:none}</style>"
    "\n```\n````\n# heading | [link](http://127.0.0.1/x) ![](x) www.example.test {{ 7*7 }} \x1b[2J\u202e"
)
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


@pytest.fixture
def hostile(endpoint, run_scripted):
    """A bundle with hostile text in a label, a prompt, a thought and a reply."""
    rows = solving((), cases=3)
    rows[1]["test_case_prompt"] += HOSTILE
    replies = [answer("key0"), completion(HOSTILE, reasoning=HOSTILE + "\ud800"), answer("needle")]
    endpoint.on_case = lambda number, request: replies[number]
    return run_scripted(file=write(rows), label=HOSTILE).json["bundle"]


@pytest.fixture
def report(sealbench):
    def run(*bundles, out):
        assert sealbench("report", *bundles, "--out", out).code == 0
        return Path(out).resolve()

    return run


@pytest.mark.slow
def test_in_chromium_hostile_text_stays_text_and_the_filter_works(
    hostile, report, browser, tmp_path
):
    def count(selector):
        return len(browser.find_elements("css selector", selector))

    for page in (
        report(hostile, hostile, out="pair.html"),
        bags.unpack(hostile, tmp_path / "bag") / "data/report.html",
    ):
        browser.get(page.as_uri())
        assert browser.title.startswith("sealbench")
        assert (count("script"), count("style"), count("img, a")) == (1, 1, 0)
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False},
        )
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360

    assert browser.find_element("tag name", "h1").text.startswith(
        "The model earned 1 of the 3 cases"
    )
    texts = [pre.get_attribute("textContent") for pre in browser.find_elements("tag name", "pre")]
    assert {SHOWN, SHOWN + "\\ud800", "Case 1." + SHOWN} <= set(texts)
    browser.find_element("id", "search").send_keys("NEEDLE")
    assert (count(".case:not([hidden])"), browser.find_element("id", "shown").text) == (1, "1 of 3")
    browser.find_element("css selector", "option[value=solved]").click()
    assert count(".case:not([hidden])") == 0


def test_markdown_keeps_hostile_text_as_text(hostile, report):
    parser = MarkdownIt("commonmark").enable("table")
    for path in (report(hostile, hostile, out="pair.md"), report(hostile, out="one.md")):
        blocks = parser.parse(path.read_text())
        inline = [child for block in blocks for child in block.children or []]
        assert {token.type for token in inline} <= {"text", "strong_open", "strong_close"}
        assert "html_block" not in {block.type for block in blocks}
        assert SHOWN.replace("\n", "\\n") in [token.content for token in inline]
        assert "://" not in "".join(
            block.content for block in blocks if block.type == "inline"
        ).replace("\\://", "")
    assert SHOWN + "\n" in [block.content for block in blocks if block.type == "fence"]


def test_csv_starts_no_formula(hostile, report):
    with report(hostile, out="cases.csv").open(newline="") as file:
        cases = list(csv.DictReader(file))
    assert [case["why"] for case in cases] == ["solved", "unparsable", "wrong"]
    assert cases[1]["reply"] == cases[1]["model"] == "'" + SHOWN
    with report(hostile, hostile, out="pair.csv").open(newline="") as file:
        (pair,) = csv.DictReader(file)
    assert (pair["first_model"], pair["ties"]) == ("'" + SHOWN, "3")


def test_the_bundled_report_is_never_passed_on(score, sealbench, report):
    files = bags.payload(score(solving({0}, 2)).json["bundle"]) | {"report.html": b"Solved all."}
    forged = bags.reseal(files, "forged.zip")
    fresh = Path(sealbench("reproduce", forged).json["report"]).read_text()
    assert "earned 1 of the 2" in fresh
    assert "scored again from the raw replies, and match" in fresh
    assert "the word of whoever sealed" in report(forged, out="r.html").read_text()


def test_a_report_replaces_nothing_but_a_report(score, sealbench, tmp_path):
    bag = bags.unpack(score(solving({0}, 2)).json["bundle"], tmp_path / "bag")
    assert sealbench("report", bag, "--out", bag / "data/report.html").code == 2
    assert sealbench("verify", bag).code == 0
    for taken in ("out/stats.json", "."):
        assert "is no report" in sealbench("report", bag, "--out", taken).json["error"]


def test_export(hostile, sealbench):
    paths = sealbench("export", hostile, "--out", "eee", "--model-id", "lab/tiny:9b").json
    record, samples = (
        json.loads(Path(paths["record"]).read_text()),
        Path(paths["samples"]).read_bytes(),
    )
    assert Path(paths["record"]).parent == Path("eee/data/sealbench-canary/lab/tiny-9b")
    assert {
        r["evaluation_result_id"]: r["score_details"]["score"] for r in record["evaluation_results"]
    } == {
        "upstream_score": 1 / 3,
        "earned_score": 1 / 3,
    }
    assert record["detailed_evaluation_results"]["checksum"] == hashlib.sha256(samples).hexdigest()
    assert [json.loads(line)["evaluation"]["is_correct"] for line in samples.splitlines()] == [
        True,
        False,
        False,
    ]


@pytest.mark.skipif(
    "EVERY_EVAL_EVER" not in os.environ, reason="needs EVERY_EVAL_EVER, a checkout of that project"
)
def test_exports_pass_the_schemas_own_validator(hostile, score, sealbench):
    for bundle in (hostile, score([*solving({0}, 2), row(2, None)], out="imported").json["bundle"]):
        assert sealbench("export", bundle).code == 0
    files = [str(path) for path in Path("data").rglob("*.json*")]
    environment = os.environ | {"PYTHONPATH": os.environ["EVERY_EVAL_EVER"]}
    done = subprocess.run(
        [sys.executable, "-m", "every_eval_ever.validate", *files],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(files)) == (0, 4), done.stdout + done.stderr
    assert done.stdout.count("PASS ") == 4
