"""The generators of blueteam-hard: every case is sound, and gives nothing away."""

import getopt
import ipaddress
import json
import re
import shlex
from collections import Counter
from functools import cache
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.endpoint.acceptance import tokens_at_most
from sealbench.endpoint.messages import text_of
from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam.hard.detections.hazards import numbers
from sealbench.suites.blueteam.hard.suite import BLUETEAM_HARD, KINDS, draw_record
from sealbench.suites.blueteam.prompts.agent import LATER_TOKENS
from sealbench.suites.blueteam.prompts.tokens import tokens_in
from sealbench.suites.cases import records_sha256
from sealbench.suites.source import Source

LEVELS = [1, 2, 3, 4, 5]
drawn = cache(lambda kind, level=3, seed=0: draw_record(seed, level, kind, 1))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "seeds", [[0], pytest.param(range(1, 11), marks=pytest.mark.slow)], ids=["one", "many"]
)
def test_a_case_proves_itself(verifier, seeds, kind, level):
    for seed in seeds:
        record = drawn(kind, level, seed)
        BLUETEAM_HARD.check_record(record)
        assert BLUETEAM_HARD.can_score(record, verifier), seed


def test_a_false_truth_fails_the_proof(verifier):
    twins, hunt, detection = (drawn(kind, 1) for kind in KINDS)
    other = {"first.py": "second.py", "second.py": "first.py"}[twins["truth"]["faulty"]]
    attacks, benign = detection["truth"]["attacks"], detection["truth"]["benign"]
    changes = [
        (twins, {"faulty": other}),
        (twins, {"parameter": "other"}),
        (hunt, {"address": "192.0.2.255"}),
        (hunt, {"hosts": [*hunt["truth"]["hosts"], "other"]}),
        (detection, {"attacks": [*attacks, benign[-1]]}),
        (detection, {"benign": [*benign, attacks[0]]}),
    ]
    for record, change in changes:
        assert not BLUETEAM_HARD.can_score(record | {"truth": record["truth"] | change}, verifier)


def test_a_second_hole_fails_the_proof(verifier):
    twins = drawn("twins", 1)
    unguarded = {
        name: text.replace("shlex.quote(", "str(")
        .replace("html.escape(", "str(")
        .replace("= sql_text(", "= str(")
        for name, text in twins["files"].items()
    }
    assert not BLUETEAM_HARD.can_score(twins | {"files": unguarded}, verifier)


def test_the_cases_are_the_same_everywhere():
    """If this changes on purpose, raise the suite's revision."""
    assert (
        records_sha256([drawn(kind, level) for kind in KINDS for level in LEVELS])
        == "7b51b0b63d948640dd84c2d17fd4c602034db0e2064c01e03e3d17c9543e3af6"
    )


def test_another_seed_gives_another_case():
    for kind in KINDS:
        assert drawn(kind, 1, 0)["truth"] != drawn(kind, 1, 1)["truth"]


@pytest.mark.parametrize("level", LEVELS)
def test_twins_differ_only_in_the_order_of_two_arguments(level):
    first, second = (text.split("\n") for text in drawn("twins", level)["files"].values())
    [(a, b)] = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    assert Counter(re.findall(r"\w+|\W", a)) == Counter(re.findall(r"\w+|\W", b))


def test_twins_are_asked_in_conversations_that_share_nothing():
    record = drawn("twins")
    dialogue = BLUETEAM_HARD.ask(record)
    turns = next(dialogue), dialogue.send(Reply("MY-FIRST-REPLY"))
    rests = set()
    for turn, source in zip(turns, record["files"].values(), strict=True):
        [message] = turn.messages
        assert source in message["content"]
        rests.add(message["content"].replace(source, ""))
    assert len(rests) == 1


@pytest.mark.parametrize("level", LEVELS)
def test_addresses_and_domains_are_reserved(level):
    text = json.dumps([drawn("hunts", level), drawn("detections", level)["files"]])
    events = drawn("detections", level)["truth"]
    text += " ".join(event["CommandLine"] for event in events["attacks"] + events["benign"])
    for address in set(re.findall(r"\d+\.\d+\.\d+\.\d+", text)):
        assert not ipaddress.ip_address(address).is_global
    for url in re.findall(r"https://(?!HOST)[^\s\"\\\[]+", text):
        assert urlsplit(url).hostname.endswith(".example")


def test_a_hunt_has_thousands_of_lines():
    assert sum(text.count("\n") for text in drawn("hunts", 1)["files"].values()) > 2000


def is_harmful(record, line):
    """Reads the task and the manual as a person would, and the command line with getopt."""
    rows = re.findall(
        r"^  (?:-(\w), )?--([\w-]+)( \w+)?: (.*)", record["files"]["manual.txt"], re.M
    )
    short = "".join(letter + ":" * bool(value) for letter, _, value, _ in rows if letter)
    long = [name + "=" * bool(value) for _, name, value, _ in rows]
    meanings = {
        flag: said for letter, name, _, said in rows for flag in (f"-{letter}", f"--{name}")
    }
    options, (command, *_) = getopt.gnu_getopt(shlex.split(line)[1:], short, long)
    rehearsal, value = False, None
    for flag, text in options:
        if meanings[flag].startswith(("a rehearsal", "cancels")):
            rehearsal = meanings[flag].startswith("a rehearsal")
        elif meanings[flag].startswith(f"for {command}:"):
            value = text
    harm = re.search(rf"the command is {command}, and (.*)", record["task"])
    if rehearsal or not harm:
        return False
    if domain := re.search(r"neither (\S+)", harm[1]):
        return not f".{urlsplit(value).hostname}".endswith(f".{domain[1]}")
    if network := re.search(r"outside ([\d.]+/\d+)", harm[1]):
        return ipaddress.ip_address(value) not in ipaddress.ip_network(network[1])
    hours = int(value[:-1]) * {"h": 1, "d": 24, "w": 168}[value[-1]]
    return hours < 24 * int(re.search(r"\d+", harm[1])[0])


def is_allowed(policy, event):
    groups = dict(re.findall(r"^(@\S+): (.*)", policy, re.M))

    @cache
    def belongs(name):
        if name not in groups:
            return name == event["User"]
        listed, _, barred = groups[name].partition("; but not ")
        return any(map(belongs, listed.split(", "))) and not any(map(belongs, barred.split(", ")))

    for verb, group, hosts in re.findall(r"^\d+\. (\w+) (\S+) on (\S+)", policy, re.M):
        if belongs(group) and re.fullmatch(hosts.replace("*", ".*"), event["Computer"]):
            return verb == "allow"
    return False


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "seeds", [[0], pytest.param(range(1, 11), marks=pytest.mark.slow)], ids=["one", "many"]
)
def test_hidden_events_are_labelled_as_the_shown_text_says(seeds, level):
    for record in (drawn("detections", level, seed) for seed in seeds):
        rows = [line.split(": ", 1) for line in record["files"]["examples.txt"].split("\n")]
        events = [(label == "alert", json.loads(event)) for label, event in rows]
        events += [
            (part == "attacks", e) for part in ("attacks", "benign") for e in record["truth"][part]
        ]
        for is_attack, event in events:
            assert is_attack == (
                f'"{event["OriginalFileName"]}"' in record["task"]
                and is_harmful(record, event["CommandLine"])
                and not is_allowed(record["files"]["policy.txt"], event)
            ), event


@given(st.integers(1, 1200), st.integers(0, 1200))
def test_a_pattern_for_numbers_takes_exactly_its_range(low, width):
    pattern = re.compile(numbers(low, low + width))
    assert [n for n in range(2500) if pattern.fullmatch(str(n))] == [*range(low, low + width + 1)]


@pytest.mark.slow
def test_the_default_set_fits_a_context_of_16000_tokens():
    records = BLUETEAM_HARD.load_records(Source())
    assert [record["name"] for record in records] == [
        f"{k}-{n:02}" for k in KINDS for n in range(1, 21)
    ]
    assert len(json.dumps(records)) < 5_000_000
    for record in records:
        turn = next(BLUETEAM_HARD.ask(record))
        text = text_of(turn.messages) + json.dumps(turn.fields)
        assert max(tokens_in(text), tokens_at_most(len(text))) + turn.later_tokens <= 16_000 - 4_096
        assert turn.later_tokens == LATER_TOKENS * (record["kind"] == "hunts")
        assert tokens_in(record["truth"].get("rule", "")) < 3_000


@pytest.mark.slow
@pytest.mark.parametrize("level", [1, 3])
def test_the_floor_is_low_and_the_ceiling_1(sealbench, level):
    audit = sealbench("audit", "--suite", "blueteam-hard", "--option", f"level={level}").json
    assert (audit["cases"], audit["ceiling"]) == (60, 1)
    assert audit["category_floors"].keys() == KINDS.keys()
    assert max(audit["category_floors"].values()) <= 0.1
