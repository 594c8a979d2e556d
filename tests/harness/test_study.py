import subprocess
from collections import Counter
from pathlib import Path

import pytest

from sealbench import api
from sealbench.bundle.collection import parts_of
from sealbench.records.sample import Sample
from sealbench.study.file import read_study
from tests.support.bags import edit, payload, reseal
from tests.support.endpoint import Http
from tests.support.studies import FINALS, rows_of, write_study

SUITE = '[[suites]]\nname = "canary"\n'
MODEL = '[models.a]\nendpoint = "http://127.0.0.1:9/v1"\nmodel = "a"\n'


def asked_since(endpoint, count=0):
    return Counter(request["model"] for request in endpoint.case_requests[count:])


@pytest.fixture
def study(sealbench, endpoint):
    def run(*options, **design):
        return sealbench("study", write_study(endpoint, **design), "--out", "out", *options)

    return run


def test_every_preflight_comes_first_and_a_blocked_model_costs_no_other(study, endpoint):
    endpoint.on_probe = lambda request: (
        Http(401, {"error": "no key"}) if request["model"] == "locked" else "PREFLIGHT_OK"
    )

    ran = study(models=("idle", "locked", "best"))

    assert (ran.code, ran.json["status"]) == (3, "blocked")
    assert rows_of(ran) == [
        ("blueteam", "best", "complete", 1),
        ("blueteam", "idle", "complete", 0.25),
        ("blueteam", "locked", "blocked", None),
    ]
    before_any_case = endpoint.requests[: endpoint.requests.index(endpoint.case_requests[0])]
    assert {request["model"] for request in before_any_case} == {"idle", "locked", "best"}
    assert ran.json["blocked"][0]["gate"]["failure"] == "endpoint"
    assert list(parts_of(Path(ran.json["bundle"]))) == ["idle:blueteam", "best:blueteam"]


@pytest.mark.slow
def test_the_same_command_asks_only_what_is_new(study, endpoint, sealbench):
    first, requests = study(), len(endpoint.requests)
    assert study("--timeout", 50).json["bundle_id"] == first.json["bundle_id"]
    assert len(endpoint.requests) == requests

    study(models=("best", "idle", "close"))
    assert asked_since(endpoint, 8) == {"close": 4}

    ran = study(models=("best", "idle", "close"), suite="epochs = 2")
    assert asked_since(endpoint, 12) == {"best": 4, "idle": 4, "close": 4}
    assert sealbench("reproduce", ran.json["bundle"]).code == 0
    kept = [sealbench("verify", path).json["bundle_id"] for path in Path("out/earlier").iterdir()]
    assert first.json["bundle_id"] in kept


@pytest.mark.slow
def test_an_interrupted_study_goes_on_where_it_was(study, endpoint):
    control = api.RunControl()

    def stop_at_the_first_reply(event):
        if isinstance(event, Sample):
            control.stop()

    file = write_study(endpoint)
    result = api.study(file, out="out", on_event=stop_at_the_first_reply, control=control)

    assert (result.status, result.bundle) == ("interrupted", None)
    assert study().code == 0
    assert asked_since(endpoint) == {"best": 4, "idle": 4}


@pytest.mark.slow
def test_only_finalists_take_the_holdout_and_the_rule_is_frozen(study, endpoint):
    models = ("best", "close", "jumpy", "idle")

    ran = study(models=models, more=FINALS)

    assert (ran.code, ran.json["finalists"]) == (0, ["best", "close"])
    assert asked_since(endpoint) == {"best": 5, "close": 5, "jumpy": 4, "idle": 4}
    assert [row["reason"] for row in ran.json["leaderboard"][-2:]] == [
        "no finalist (100.0% false alarms)",
        "no finalist (75.0 points behind the best)",
    ]
    requests = len(endpoint.requests)
    assert study(models=models, more=FINALS).json["bundle_id"] == ran.json["bundle_id"]
    refused = study(models=models, more=FINALS.replace("0.25", "0.8"))
    assert refused.code == 2
    assert "finalists.within: The study in out began with" in refused.json["error"]
    assert len(endpoint.requests) == requests


@pytest.mark.slow
def test_a_study_is_signed_redacted_and_checked_whole(study, sealbench):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    Path("signers").write_text(f"me {Path('key.pub').read_text()}")
    bundle = study("--sign", "key", "--junit", "junit.xml", more=FINALS).json["bundle"]

    assert sealbench("reproduce", bundle, "--allowed-signers", "signers").code == 0
    assert (
        '<testsuite tests="1" failures="0" errors="0" skipped="1"' in Path("junit.xml").read_text()
    )
    redacted = sealbench("export", bundle, "--redact").json["bundle"]
    assert rows_of(sealbench("leaderboard", redacted)) == rows_of(sealbench("leaderboard", bundle))

    files = payload(bundle)
    edit(files, "study.json", lambda record: record["rule"].update(within=0.9))
    forged = sealbench("reproduce", reseal(files, "forged.zip"))
    assert forged.code == 1
    assert "other finalists: best, idle" in forged.json["differences"][0]["detail"]
    fewer = {path: data for path, data in payload(bundle).items() if "/idle/" not in path}
    assert sealbench("reproduce", reseal(fewer, "fewer.zip")).code == 1


@pytest.mark.slow
def test_a_change_that_would_orphan_replies_is_refused(study, sealbench):
    study(models=["best"], suite="epochs = 2")

    assert "line 4, suites.epochs" in study(models=["best"], suite="epochs = 1").json["error"]
    fewer = study(models=["best"], suite="epochs = 2\nlimit = 2")
    assert "line 5, suites.limit: best already has replies" in fewer.json["error"]
    file = Path("study.toml")
    file.write_text(file.read_text().replace("limit = 2", "").replace('= "best"', '= "idle"'))
    assert "models.best.model" in sealbench("study", file, "--out", "out").json["error"]


@pytest.mark.slow
def test_changed_settings_ask_only_that_model_again(study, endpoint, sealbench):
    study()

    ran = study(more="reasoning_effort = 'low'")  # in the last table

    assert asked_since(endpoint, 8) == {"idle": 4}
    assert endpoint.case_requests[-1]["reasoning_effort"] == "low"
    assert sealbench("reproduce", ran.json["bundle"]).code == 0


@pytest.mark.slow
def test_each_suite_of_a_model_shares_one_load(sealbench, toy, profile, prompts):
    cases = prompts(1).name
    Path("study.toml").write_text(
        f'[[suites]]\nname = "canary"\nprompts = "{cases}"\nepochs = 2\n'
        f'[[suites]]\nname = "canary-constraints"\nprompts = "{cases}"\n'
        f'[models.toy]\nprofile = "{profile(toy()).name}"\n'
    )

    result = api.study("study.toml")

    assert result.status == "complete"
    log = Path("runs/study/models/toy/server.log").read_text()
    assert log.count("model loaded") == 2  # once for the preflights, and once for the cases
    Path("toy-clean.gguf").unlink()
    assert sealbench("study", "study.toml").json["bundle_id"] == result.bundle_id


@pytest.mark.slow
def test_the_usual_key_is_not_shared_between_hosts(sealbench, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-only-for-one-host")
    file = Path(write_study(endpoint))
    file.write_text(file.read_text().replace("127.0.0.1", "localhost", 1))

    assert sealbench("study", file, "--until", "preflight").code == 0
    assert endpoint.requests
    assert not endpoint.case_requests
    assert not any("Authorization" in headers for headers in endpoint.headers)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SUITE + MODEL + "temprature = 1", "line 6, models.a.temprature: There is no such key"),
        (SUITE + MODEL + "top-p = 7", "line 6, models.a.top-p: Input should be less"),
        (SUITE + MODEL + "tries = 0", "line 6, models.a.tries:"),
        (SUITE + MODEL + "seed = true", "line 6, models.a.seed:"),
        (SUITE + MODEL + "model = 'b'", "line 6, 'model': It is not valid TOML"),
        (SUITE + MODEL + "gguf = 'x.gguf'", "line 6, models.a.gguf: Name one model"),
        (SUITE + "category = [\n'a',\n]\nepochs = 0\n" + MODEL, "line 6, suites.epochs:"),
        (SUITE + "category = [\n 1,\n]\n" + MODEL, "line 3, suites.category:"),
        (SUITE + "prompts = 'none.json'\n" + MODEL, "line 3, suites.prompts: Cannot read"),
        (SUITE + MODEL + SUITE, "line 7, suites.name: canary is in the study twice"),
        (SUITE.replace("canary", "kanary") + MODEL, "line 2, suites.name: No suite"),
        (SUITE + "finalists_only = true\n" + MODEL, "line 3, suites.finalists_only: Add"),
        (SUITE + MODEL + "[finalists]\nwithin = 5", "line 7, finalists.within: It is a share"),
        (SUITE + "[models.q3.5]\nprofile = 'smoke'", "line 3, models.q3.5: A name with a dot"),
        (SUITE + "[models.'../x']\nprofile = 'smoke'", "line 3, models.../x: A name has"),
        (SUITE + "[models.a]\ntemperature = 1", "line 3, models.a: Say where"),
        (SUITE, "models: Give 1 to 100 models"),
    ],
)
def test_a_mistake_names_its_line_and_key_before_anything_runs(sealbench, text, expected):
    if "gguf" in text:  # found only once the cases are loaded, and these load quickly
        text = text.replace('name = "canary"', 'name = "blueteam-agent"')
    Path("study.toml").write_text(text)

    ran = sealbench("study", "study.toml", "--out", "out")

    assert ran.code == 2
    assert expected in ran.json["error"]
    assert not Path("out").exists()


def test_a_file_from_windows_reads_the_same_and_paths_count_from_it():
    text = SUITE + "prompts = 'p.json'\n" + MODEL + "[defaults]\nmax-tokens = 300\n"
    Path("a").mkdir()
    Path("a/unix.toml").write_text(text)
    Path("a/windows.toml").write_text(text.replace("\n", "\r\n\r\n"), encoding="utf-8-sig")

    unix, windows = (read_study(Path(f"a/{name}.toml")) for name in ("unix", "windows"))

    assert unix.models["a"].config == windows.models["a"].config
    assert unix.models["a"].config.request.max_tokens == 300
    assert windows.suites["canary"].options == {"suite": "canary", "prompts": "a/p.json"}
