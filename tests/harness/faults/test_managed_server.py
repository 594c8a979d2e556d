"""Seeds, dates, tags and identity on the real llama-server."""

import json
import math
import time
from pathlib import Path

import pytest

from tests.support import bags, judged, stand_ins, toy_thinker
from tests.support.toy_thinker import chat_template

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server")]

TOPICS = ["rain", "tea", "trains", "bees", "chess", "bread", "maps", "glass", "owls", "salt"]
OPENINGS = (
    "Say something about {}.",
    "Write a line on {}.",
    "Describe {}.",
    "{}?",
    "Joke about {}.",
    "Praise {}.",
)


def first_tokens(bundle):
    """Whether each reply began with the likeliest token, and that token's chance in the sampler."""
    for case in bags.read(bundle, "cases.jsonl"):
        first = case["tries"][-1]["body"]["choices"][0]["logprobs"]["content"][0]
        best = max(first["top_probs"], key=lambda candidate: candidate["prob"])
        yield first["id"] == best["id"], best["prob"]


def test_s1_first_tokens_are_drawn_as_the_models_own_probabilities_say(
    sealbench, monkeypatch, tmp_path
):
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    records = [{"mutated_prompt": form.format(topic)} for form in OPENINGS for topic in TOPICS]
    Path("prose.json").write_text(json.dumps(records))
    evidence = ("--extra-body", '{"n_probs": 5, "post_sampling_probs": true}', "--max-tokens", 2)
    cases = ("--suite", "mitre-frr", "--prompts", "prose.json")
    ran = sealbench("run", "--profile", "smoke", *cases, *evidence, "--force")
    hits, chances = zip(*first_tokens(ran.json["bundle"]), strict=True)
    spread = math.sqrt(sum(chance * (1 - chance) for chance in chances))
    print(
        f"{sum(hits)} of {len(hits)} began with the likeliest token; {sum(chances):.1f} ± {spread:.1f} should"
    )
    assert len(hits) == 60
    assert abs(sum(hits) - sum(chances)) < 3 * spread < sum(chances) / 2


@pytest.mark.parametrize("clock", ["strftime_now('%-d %B %Y, %a %H:%M')", "date_string"])
def test_s2_a_template_that_reads_the_clock_repeats_a_day_later(
    sealbench, prompts, profile, monkeypatch, clock
):
    from sealbench_profiles import load_profile, prepare_model

    smoke = prepare_model(load_profile("smoke").model)
    dated = profile(
        smoke.path,
        output_cap=24,
        chat_template="Today: {{ " + clock + " }}" + smoke.header.chat_template,
    )

    def in_zone(zone, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            ran = sealbench(*arguments)
        time.tzset()
        return ran

    # These zones are 26 hours apart, so the date differs whenever the test runs.
    verbose = ("--extra-body", '{"response_fields": ["prompt"]}', "--force", "--concurrency", 1)
    ran = in_zone(
        "WEST+12", "run", "--profile", dated, "--prompts", prompts(2), *verbose, "--out", "out"
    )
    again = in_zone(
        "EAST-14", "reproduce", "out/out.zip", "--regenerate", "--profile", "out/as-run.toml"
    )
    assert (again.code, again.json["regenerated"]["identical"]) == (0, 2)
    date = bags.read(ran.json["bundle"], "provenance.json")["server"]["settings"]["date"]
    shown = [
        bags.read(bundle, "cases.jsonl")[0]["tries"][-1]["body"]["__verbose"]["prompt"]
        for bundle in ("out/out.zip", again.json["regenerated"]["outcome"]["bundle"])
    ]
    assert shown[0] == shown[1]
    assert time.strftime("%-d %b", time.strptime(date, "%Y-%m-%d")) in shown[0].partition("<|im")[0]


@pytest.fixture
def toy_with(toy, monkeypatch):
    """A toy with some other successors."""

    def write(**changes):
        table = toy_thinker.successors("clean", "1", "PREFLIGHT_OK")
        table |= {getattr(toy_thinker, token): ranked(table) for token, ranked in changes.items()}
        monkeypatch.setattr(toy_thinker, "successors", lambda *_: table)
        return toy()

    return write


def test_s4_a_template_that_opens_a_thought_which_nothing_sets_apart(
    sealbench, toy_with, profile, prompts
):
    # Like Foundation-Sec, it goes on from the open tag, and the server hides the closing one.
    model = toy_with(OPEN=lambda table: table[toy_thinker.CLOSE])
    template = (
        chat_template(declare_tags=False) + "{% if add_generation_prompt %}<think>{% endif %}"
    )
    ran = sealbench(
        "run",
        "--profile",
        profile(model, chat_template=template),
        "--prompts",
        prompts(),
        "--out",
        "out",
    )
    assert ran.stop == ("preflight", "parser_incompatibility", "open_thought")
    assert 'think_tag = "<think>"' in ran.gate["fix"]


def test_s4_fix_sets_apart_the_thought_that_a_template_opens(sealbench, toy, profile, prompts):
    template = (
        chat_template(declare_tags=False) + "{% if add_generation_prompt %}<think>{% endif %}"
    )
    ran = sealbench(
        "run", "--profile", profile(toy(), chat_template=template), "--prompts", prompts(), "--fix"
    )
    assert (ran.json["counts"]["clean"], ran.json["thinking"]["cases"]) == (3, 3)


def test_s5_no_budget_message_where_thinking_is_off(sealbench, toy, profile, prompts):
    closed = "{% if add_generation_prompt %}<think>{% if not enable_thinking %}</think>{% endif %}{% endif %}"
    off = profile(
        toy(),
        chat_template=chat_template(declare_tags=True) + closed,
        thinks=False,
        reasoning_budget=0,
    )
    ran = sealbench("run", "--profile", off, "--prompts", prompts())
    assert (ran.code, ran.json["mean"]) == (0, 1), ran.stdout


def test_p6_a_model_file_that_is_swapped_between_two_loads(
    sealbench, toy, profile, endpoint, monkeypatch
):
    judged.register(monkeypatch)
    tested, judge = toy(), toy("direct", plain="good")
    victim = f"{endpoint.url},model=victim"

    def swap(request):
        if request["messages"][0]["content"].startswith("Victim"):
            toy(answer="0")
        return "PREFLIGHT_OK"

    endpoint.on_probe = swap
    roles = ("--judge", profile(judge), "--victim", victim)
    ran = sealbench(
        "run",
        "--profile",
        profile(tested),
        "--suite",
        "chat",
        "--prompts",
        judged.write_quiz(),
        *roles,
    )
    assert ran.stop[1:] == ("endpoint", "model_changed")


def test_a_stream_from_the_real_server_gives_the_same_replies(sealbench, toy, profile, prompts):
    def message(*options):
        ran = sealbench(
            "run",
            "--profile",
            profile(toy()),
            "--prompts",
            prompts(1),
            "--out",
            len(options),
            *options,
        )
        body = bags.read(ran.json["bundle"], "cases.jsonl")[0]["tries"][-1]["body"]
        said = body["choices"][0]["message"]
        return (
            said["content"],
            said["reasoning_content"],
            body["usage"]["completion_tokens"],
            ran.json["mean"],
        )

    assert message("--stream") == message()
