"""What must not travel in a bundle, and what a resealed one must not get away with."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from sealbench.bundle.consistency import read_result
from sealbench.scoring.evaluation import evaluate
from sealbench.suites.grade import Grade
from tests.support import bags
from tests.support.endpoint import GOOD, Http
from tests.support.scores import solving


def test_l1_only_the_cases_that_were_asked_travel(run_scripted, prompts, sealbench):
    records = json.loads(prompts().read_text())
    for number, record in enumerate(records):
        record |= {
            "answer": f"TRUTH-{number}",
            "response": "EARLIER-REPLY",
            "model": "EARLIER-MODEL",
        }
    Path("private.json").write_text(json.dumps(records))
    ran = run_scripted("--limit", 1, "--shuffle", 1, file="private.json")
    sealed = Path(ran.json["bundle"]).read_bytes()
    assert sum(b"TRUTH-%d" % number in sealed for number in range(3)) == 1
    assert b"EARLIER" not in sealed
    assert "the whole text of your 1 case" in ran.json["private_text"]
    assert sealbench("reproduce", ran.json["bundle"]).code == 0

    redacted = sealbench("export", ran.json["bundle"], "--redact").json["bundle"]
    assert not [
        word
        for word in (b"TRUTH", b"Give a number", b"sys.argv")
        if word in Path(redacted).read_bytes()
    ]
    assert sealbench("compare", redacted, ran.json["bundle"]).json["pairs"][0]["ties"] == 1
    assert sealbench("reproduce", redacted).json["status"] == "inconclusive"
    assert "only hashes of its cases" in run_scripted(file=redacted, out="again").json["error"]


@pytest.mark.slow
def test_l1_private_blue_team_cases_keep_their_names_but_not_in_a_redacted_bundle(
    own_cases, sealbench
):
    ran = own_cases("--limit", 1, cases=3)
    assert ran.json["gates"][1]["evidence"].startswith("case-0: clean reply")
    assert b"Case 2." not in Path(ran.json["bundle"]).read_bytes()
    for ending in ("html", "md", "csv"):
        sealbench("report", ran.json["bundle"], "--out", f"report.{ending}")
        assert "case-0" in Path(f"report.{ending}").read_text()
    redacted = Path(sealbench("export", ran.json["bundle"], "--redact").json["bundle"]).read_bytes()
    assert not [
        word for word in (b"ONLY-IN-THE-TRUTH", b"203.0.113.9", b"case-0") if word in redacted
    ]


@pytest.mark.parametrize(
    "said",
    [
        "upstream https://okapi.corp.example:8443/v1 failed",
        "dial tcp: lookup okapi on 10.9.8.7:53: no such host",
        "HTTPConnectionPool(host='okapi', port=8000): Max retries exceeded",
        "cannot reach okapi.internal.",
        "okapi:8000 refused the connection",
        "gpu07.okapi.com(10.9.8.7) and okapi.internal-lan are down",
        "getaddrinfo ENOTFOUND okapi",
        "out of workers on okapi-gpu-07",
        "no route for /tok_0kapi5ecret/v1/chat/completions",
    ],
)
def test_l3_no_token_of_a_path_and_no_host_of_an_error_is_sealed(
    endpoint, sealbench, prompts, said
):
    failures = [Http(502, {"error": {"message": said}}, {"Retry-After": 0})]
    endpoint.on_case = lambda *_: failures.pop() if failures else GOOD
    route = "/v1/chat/completions"
    endpoint.routes[f"/tok_0kapi5ecret{route}"] = lambda request: endpoint._respond(
        route, request, {}
    )
    url = endpoint.url.replace("/v1", "/tok_0kapi5ecret/v1")
    ran = sealbench("run", "--endpoint", url, "--model", "m", "--prompts", prompts(1))
    sealed = Path(ran.json["bundle"]).read_bytes()
    assert (b"kapi" in sealed, b"10.9.8.7" in sealed, b"HTTP 502" in sealed) == (False, False, True)


def test_a_models_name_in_the_path_stays_in_its_replies(endpoint, sealbench, prompts):
    name, route = "foundation-sec-8b-reasoning", "/v1/chat/completions"
    endpoint.on_case = lambda *_: json.dumps({"answer": name})
    endpoint.routes[f"/{name}{route}"] = lambda request: endpoint._respond(route, request, {})
    url = endpoint.url.replace("/v1", f"/{name}/v1")
    ran = sealbench("run", "--endpoint", url, "--model", "m", "--prompts", prompts(1))
    assert name in bags.read(ran.json["bundle"], "upstream/responses.json")[0]["response"]


def resealed(bundle, run=lambda card: {}, provenance=lambda facts: {}, gates=None):
    """As a careful forger would: every file that follows from the changed ones is made anew."""
    files, (honest, _) = bags.payload(bundle), read_result(Path(bundle))
    card = replace(honest.run, **run(honest.run))
    card = card.explained({r.id.record: card.baselines[r.id.record] for r in card.samples})
    facts = honest.provenance.model_copy(update=provenance(honest.provenance))
    for name, content in evaluate(card, facts, gates or honest.summary.gates).files().items():
        files[name] = content if isinstance(content, bytes) else b"".join(content)
    return bags.reseal(files, "forged.zip")


def with_selection(**changes):
    return lambda facts: {
        "selection": facts.selection.model_copy(update=changes),
        "request": facts.request.model_copy(update={"epoch_seeds": []}),
    }


def test_l4_another_label(run_scripted, sealbench):
    def renamed(facts):
        return {
            part: getattr(facts, part).model_copy(update={"label": "famous"})
            for part in ("model", "request")
        }

    def rows(card):
        request = card.request.model_copy(update={"label": "famous"})
        return {"request": request, "rows": [row | {"model": "famous"} for row in card.rows]}

    ran = sealbench("reproduce", resealed(run_scripted().json["bundle"], rows, renamed))
    assert (ran.code, "in none of its sessions" in ran.stdout) == (1, True)


@pytest.mark.parametrize(
    ("options", "kept", "selection"),
    [(("--epochs", 2), slice(0, 8, 2), {"epochs": 1}), ((), slice(0, 1), {"limit": 1})],
)
def test_l4_a_dropped_epoch_or_case(run_scripted, sealbench, options, kept, selection):
    forged = resealed(
        run_scripted(*options, cases=4).json["bundle"],
        lambda card: {"samples": card.samples[kept], "rows": card.rows[kept]},
        with_selection(**selection),
    )
    ran = sealbench("reproduce", forged)
    assert (ran.code, "of the questions in run.log" in ran.stdout) == (1, True)
    for command in (("report", forged), ("score", forged, "--out", "laundered")):
        assert sealbench(*command).code == 1


def test_l4_a_forced_gate_that_claims_to_have_passed(endpoint, run_scripted, sealbench):
    endpoint.on_probe = lambda request: "<think>Hm.</think>PREFLIGHT_OK"
    bundle = run_scripted("--force").json["bundle"]
    passed = {"passed": True, "forced": False}
    gates = [gate.model_copy(update=passed) for gate in read_result(Path(bundle))[0].summary.gates]
    ran = sealbench("reproduce", resealed(bundle, gates=gates))
    assert (ran.code, "the preflight gate was forced" in ran.stdout) == (1, True)


def test_l4_what_stays_the_sealers_word_is_said_and_a_limit_is_shown(run_scripted, sealbench):
    def generated(card):
        source = card.cases.source.model_copy(update={"origin": "upstream", "commit": "abc"})
        return {"cases": replace(card.cases, source=source)}

    bundle = run_scripted("--limit", 2, cases=6).json["bundle"]
    sealbench("report", bundle, "--out", "report.html")
    assert "2 of 6, chosen by --limit 2" in Path("report.html").read_text()
    source = generated(read_result(Path(bundle))[0].run)["cases"].source
    forged = resealed(bundle, generated, lambda facts: {"cases": source})
    for command in (("reproduce", forged), ("compare", forged, bundle)):
        assert (
            "that its cases were generated by PurpleLlama" in sealbench(*command).json["unchecked"]
        )


def flipped(count):
    solved = {"grade": Grade(score=1.0, outcome="solved")}
    return lambda card: {
        "samples": [r.model_copy(update=solved) if r.id.case < count else r for r in card.samples]
    }


def with_python(change):
    def edit(facts):
        tool = facts.verifier.toolchain["python"]
        tools = {"python": tool.model_copy(update={"version": change(tool.version)})}
        return {"verifier": facts.verifier.model_copy(update={"toolchain": tools})}

    return edit


def with_a_later_grader(facts):
    return {"harness": facts.harness.model_copy(update={"grader_version": 9, "version": "9.0"})}


@pytest.mark.parametrize(
    ("excuse", "count", "code"),
    [
        (with_python(lambda version: f"{version} (patched 7)"), 2, 1),
        (with_a_later_grader, 2, 1),
        (with_python(lambda version: "Python 3.99.0"), 2, 4),
        (with_python(lambda version: "Python 3.99.0"), 9, 1),
    ],
)
@pytest.mark.slow
def test_l5_an_excuse_covers_only_what_it_can_explain(score, sealbench, excuse, count, code):
    forged = resealed(score(solving((), 9)).json["bundle"], flipped(count), excuse)
    ran = sealbench("reproduce", forged, as_json=False)
    assert ran.code == code
    assert f"{count} verdicts differ: {count} in the bundle's favour, 0 against it" in ran.stdout
