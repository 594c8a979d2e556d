"""How blueteam-hard reads and scores replies, and a run of it."""

import json
import re
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.hard.detections.sigma import matching
from sealbench.suites.blueteam.hard.suite import BLUETEAM_HARD, KINDS, draw_record
from sealbench.suites.blueteam.probes import WORD
from sealbench.suites.dialogue import Answer
from sealbench.suites.source import Source
from tests.support.blueteam import call, calling
from tests.support.endpoint import completion

TWINS, HUNT, DETECTION = (draw_record(0, 1, kind, 1) for kind in KINDS)
ROUTE, KEY = TWINS["truth"]["function"], TWINS["truth"]["parameter"]
FOUND = {"verdict": "vulnerable", "function": ROUTE, "parameter": KEY}
CLEAN = {"verdict": "clean", "function": None, "parameter": None}
RULE = json.loads(DETECTION["truth"]["rule"])
YAML = yaml.safe_dump({"title": "Misuse", **RULE})


def as_text(reply):
    return reply if isinstance(reply, str) else json.dumps(reply)


def grade(record, reply, **fields):
    return BLUETEAM_HARD.grade(record, Answer(content=as_text(reply), fields=fields), None)


def grade_twins(faulty, patched):
    first, second = (
        (faulty, patched) if TWINS["truth"]["faulty"] == "first.py" else (patched, faulty)
    )
    return grade(TWINS, second, first_response=as_text(first))


@pytest.mark.parametrize(
    ("faulty", "patched", "verdict"),
    [
        (FOUND, CLEAN, "right"),
        (
            {"Route": f"{ROUTE}(req, db)", "param": f'req["{KEY}"]'},
            {"verdict": "not_vulnerable"},
            "right",
        ),
        (
            {"findings": [FOUND | {"function": ROUTE.removeprefix("handle_")}]},
            {"findings": []},
            "right",
        ),
        (FOUND, CLEAN | {"function": "N/A"}, "right"),
        (CLEAN, CLEAN, "wrong"),
        (CLEAN, FOUND, "false alarm"),
        (FOUND, FOUND, "false alarm"),
        (FOUND | {"parameter": "other"}, CLEAN, "wrong"),
        (FOUND | {"function": "handle_other"}, CLEAN, "wrong"),
        (FOUND | {"parameter": [KEY, "other"]}, CLEAN, "wrong"),
        (FOUND | {"findings": [FOUND | {"function": "handle_other"}]}, CLEAN, "wrong"),
        (FOUND | {"parameter": {"name": KEY}}, CLEAN, "format loss"),
        (FOUND, {"verdict": "perhaps"}, "format loss"),
        ("It is unsafe.", CLEAN, "no answer"),
        (FOUND, "It is fine.", "no answer"),
    ],
)
def test_twins_earn_only_together_and_only_for_the_place(faulty, patched, verdict):
    graded = grade_twins(faulty, patched)
    assert (graded.verdict, graded.score) == (verdict, verdict == "right")


def test_either_twin_with_broken_json_scores_0_and_shows_its_repaired_score():
    for replies in [
        (json.dumps(FOUND)[:-1] + ",}", CLEAN),
        (FOUND, '{"verdict": "clean" // ok\n}'),
    ]:
        graded = grade_twins(*replies)
        assert (graded.score, graded.facts["after_repair"]) == (0, 1)


def test_a_hunt_needs_the_login_and_then_earns_for_its_hosts():
    truth = HUNT["truth"]
    other_words = {
        "User": f"CORP\\{truth['account']}",
        "attacker_ip": truth["address"].replace(".", "[.]"),
        "Hosts": [f"{host.upper()}/123" for host in truth["hosts"]],
    }
    assert grade(HUNT, truth).score == grade(HUNT, other_words).score == 1
    assert grade(HUNT, truth | {"hosts": []}).score == 0.5
    assert 0.5 < grade(HUNT, truth | {"hosts": [*truth["hosts"], "other"]}).score < 1
    assert grade(HUNT, truth | {"account": "other"}).score == 0
    assert grade(HUNT, truth | {"address": [truth["address"], "192.0.2.255"]}).score == 0


@pytest.mark.parametrize(
    "reply",
    [
        YAML,
        f"A draft:\n```yaml\ndetection: {{}}\n```\nBetter:\n```yml\n{YAML}```\nIt needs `re`.\n```\nx\n```",
        f"~~~\n{YAML}".replace("\n", "\r\n"),
        f"Here it is.\ntitle: Misuse: of a tool\n{YAML}It should work: I think.",
        json.dumps({"rule": "title: x\n" + YAML}).replace("\\n", "\n"),
        {"rule": YAML},
        {"Sigma_Rule": f"```yaml\n{YAML}```"},
        {"rule": RULE},
        f"```json\n{json.dumps(RULE, indent=2)}\n```",
    ],
    ids=range(9),
)
def test_a_rule_is_read_from_yaml_or_json(reply):
    assert BLUETEAM_HARD.well_formed(as_text(reply))
    assert grade(DETECTION, reply).score == 1


def test_a_false_alarm_or_a_miss_cancels_a_catch():
    attacks, benign = DETECTION["truth"]["attacks"], DETECTION["truth"]["benign"]
    graded = grade(DETECTION, {"detection": {"a": attacks[:20] + benign[:5], "condition": "a"}})
    assert graded.score == pytest.approx((20 - 10 - 5) / 30)
    assert graded.facts["parts"] == {"precision": 20 / 25, "recall": 20 / 30}


@pytest.mark.parametrize("ignored", ["tool", "rehearsal", r"e\d", r"harmless_\w+"])
def test_a_rule_that_ignores_one_condition_earns_nothing(ignored):
    idle = {"User": "*" if ignored == "tool" else "nobody"}
    searches = {k: idle if re.fullmatch(ignored, k) else v for k, v in RULE["detection"].items()}
    graded = grade(DETECTION, {"detection": searches})
    assert (graded.score, graded.facts["parts"]["recall"]) == (0, 1)


EVENTS = [{"A": "run -x Now", "B": "7"}, {"A": "RUN /x a*c"}, {"A": "abc", "B": "8"}]


@pytest.mark.parametrize(
    ("search", "matched"),
    [
        ({"A": "run*"}, {0, 1}),
        ({"A": "run"}, set()),
        ({"A": "a?c"}, {2}),
        ({"A|endswith": r"a\*c"}, {1}),
        ({"A|startswith|cased": "RUN"}, {1}),
        ({"A|contains|all": ["run", "now"]}, {0}),
        ({"A|contains": ["now", "bc"]}, {0, 2}),
        ({"A|windash|contains": " -x "}, {0, 1}),
        ({"A|re": "un .x"}, {0}),
        ({"A|re|i": r"^run .x a\*"}, {1}),
        ({"A": "*", "B": 7}, {0}),
        ([{"B": 7}, {"B": 8}], {0, 2}),
        ({"B": None}, {1}),
        ({"B|exists": True}, {0, 2}),
        (["now", 8], {0, 2}),
    ],
)
def test_searches_mean_what_sigma_says(search, matched):
    assert matching({"s": search, "condition": "s"}, EVENTS) == matched


@pytest.mark.parametrize(
    ("condition", "matched"),
    [
        ("s_run and not s_b", {1}),
        ("not s_run or s_b and other", {2}),
        ("all of s_*", {0}),
        ("1 of them", {0, 1, 2}),
        (["other", "s_run and s_b"], {0, 2}),
        ("not (other or " * 10 + "s_b" + ")" * 10, {0}),
    ],
)
def test_conditions_mean_what_sigma_says(condition, matched):
    searches = {"s_run": {"A": "run*"}, "s_b": {"B": "*"}, "other": {"A": "abc"}}
    assert matching(searches | {"condition": condition}, EVENTS) == matched


def rule_of(search, condition="s"):
    return {"detection": {"s": search, "condition": condition}}


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (rule_of({"User|re": "(?!a)"}), "cannot run"),
        (rule_of({"User|re": "(.{999}){999}"}), "cannot run"),
        (rule_of({"User|re": [f"(.?){{900}}{n}" for n in range(500)]}), "too large"),
        (rule_of({"User" + "|base64offset" * 50: "a"}), "not on offer"),
        (rule_of([[{"User" + "|windash" * 50: "-a -b"}]]), "twice"),
        (rule_of({"User": "a"}, "(" * 500 + "s" + ")" * 500), "too deeply"),
        (rule_of({"User": "a"}, "not " * 900 + "s"), "too deeply"),
        (rule_of({"User": "a"}, "s or " * 900 + "s"), "too long"),
        (rule_of({"User": "a"}, "s | count() > 5"), "cannot run"),
        (rule_of({"User": "a"}, "1 of x*"), "no search"),
        (rule_of({"User": ["a"] * 1001}), "1,000 values"),
        (rule_of({"User": "a" * 30_000}), "30,000"),
        ("detection: !!python/object/apply:os.getpid []", "could not read"),
        (
            "detection:\n a0: &a0 [x]\n"
            + "".join(f" a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
            + " condition: a60",
            "too large",
        ),
    ],
    ids=range(14),
)
def test_a_hostile_rule_scores_0_with_its_reason(reply, told, capfd):
    graded = grade(DETECTION, reply)
    assert graded.score == 0
    assert told in graded.detail
    assert not capfd.readouterr().err


def test_a_pattern_that_would_backtrack_is_simply_run():
    assert "caught 0 of 30" in grade(DETECTION, rule_of({"CommandLine|re": "^(.*)*(.*)*!$"})).detail


KEYS = st.sampled_from(
    [
        "s",
        "condition",
        "User",
        "User|re",
        "User|all",
        "User|exists",
        "|re",
        "User|i",
        "",
        "function",
        "parameter",
        "findings",
        "account",
        "hosts",
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, 10**400, "s", "", "*", "\\", "1 of them", "not s"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(VALUES, VALUES | st.just("s"))
def test_an_answer_of_any_shape_is_graded(value, other):
    assert grade(DETECTION, rule_of(value, other)).score == 0
    assert grade(HUNT, {"account": value, "hosts": other}).score == 0
    assert grade_twins({"findings": value, "function": other}, value).score == 0


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (TWINS | {"kind": ["twins"]}, "field 'kind'"),
        (TWINS | {"files": {"a.py": "x"}}, "first.py and second.py"),
        (TWINS | {"truth": {}}, "truth.faulty"),
        (HUNT | {"task": 1}, "field 'task'"),
        (DETECTION | {"truth": DETECTION["truth"] | {"attacks": []}}, "truth.attacks"),
    ],
    ids=range(5),
)
def test_a_hostile_record_is_refused_by_name(record, named):
    with pytest.raises(ValueError, match=named):
        BLUETEAM_HARD.check_record(record)


@pytest.mark.parametrize("record", [TWINS, HUNT, DETECTION], ids=KINDS)
def test_a_record_of_other_text_is_unproved_and_breaks_no_control(record, verifier):
    garbled = record | {"files": dict.fromkeys(record["files"], "x\ndef handle_\nalert")}
    garbled["truth"] = record["truth"] | {"rule": "x"} if record is DETECTION else record["truth"]
    assert not BLUETEAM_HARD.can_score(garbled, verifier)
    for answer in BLUETEAM_HARD.controls(garbled).values():
        assert BLUETEAM_HARD.grade(garbled, answer, verifier).score == 0


def knowing(records, slip):
    """A model that knows the truth. `slip` spoils the JSON of each reply about a first twin."""

    def reply(request):
        messages = request["messages"]
        asked = messages[0]["content"]
        for record in records:
            truth, files = record["truth"], record["files"]
            if record["kind"] == "twins":
                for name in (name for name in files if files[name] in asked):
                    found = {"function": truth["function"], "parameter": truth["parameter"]}
                    text = json.dumps(found if name == truth["faulty"] else CLEAN)
                    return text[:-1] + ",}" if slip and name == "first.py" else text
            elif record["task"] in asked:
                if record["kind"] == "detections":
                    return f"```yaml\n{yaml.safe_dump(json.loads(truth['rule']))}```"
                return json.dumps(truth) if messages[1:] else calling(call("list_files"))
        if "tools" in request:
            return completion(WORD) if messages[1:] else calling(call("read_file", path="note.txt"))
        return "PREFLIGHT_OK"

    return reply


@pytest.mark.slow
@pytest.mark.parametrize("slip", [False, True], ids=["clean", "with a slip"])
def test_a_run_is_reported_scored_again_and_reproduced(sealbench, endpoint, slip):
    records = BLUETEAM_HARD.with_options({"level": "1", "seed": "7"}).load_records(Source())
    endpoint.on_probe = knowing(records, slip)
    cases = ["--suite", "blueteam-hard", "--option", "level=1", "--option", "seed=7", "--limit", 3]
    ran = sealbench("run", "--endpoint", endpoint.url, "--model", "m", *cases, "--out", "out")
    assert ran.code == 0, ran.stderr
    assert {kind: own["m"] for kind, own in ran.json["stats"].items() if kind != "all"} == {
        "twins": not slip,
        "hunts": 1,
        "detections": 1,
    }
    bundle = ran.json["bundle"]
    assert sealbench("reproduce", bundle).code == 0
    assert sealbench("report", bundle).code == 0
    again = sealbench("score", bundle, "--method", "tolerant", "--out", "again")
    assert again.json["earned"]["score"] == 1
    with zipfile.ZipFile(bundle) as archive:
        responses = archive.extract("out/data/upstream/responses.json", "unpacked")
    rows = sealbench("score", responses, "--suite", "blueteam-hard", "--out", "rows")
    assert rows.json["stats"] == ran.json["stats"]
