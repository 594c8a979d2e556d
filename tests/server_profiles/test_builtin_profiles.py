"""The four profiles on the real server, each with a toy that speaks its family's chat template.

The templates come from llama.cpp's pinned source. It has none of Foundation-Sec, so that of its
base model stands in, with the open <think> that Foundation-Sec's own ends in.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest
from gguf import TokenType

from sealbench_profiles import ModelSource, load_profile
from sealbench_profiles._build import pinned_source
from tests.support import bags
from tests.support import toy_thinker as toys

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("llama_server")]


@dataclass(frozen=True)
class Family:
    template: str
    opening: list[str]  # the prompt's last token, and those that the model opens a thought with
    closing: list[str]
    end: str
    control: list[str]  # the family's control tokens, which a server drops unless it parses them
    added: str = ""


FAMILIES = {
    "qwen-9b": Family(
        "Qwen3.5-4B", ["<0x0A>"], ["</think>", "\n\n"], "<|im_end|>", ["<|im_start|>"]
    ),
    "gemma-4-26b": Family(
        "google-gemma-4-31B-it",
        ["<0x0A>", "<|channel>", "thought", "\nSo."],
        ["<channel|>"],
        "<turn|>",
        ["<|turn>", "<|think|>", "<|channel>", "<channel|>"],
    ),
    # A toy's token has one successor, so a marker that comes twice is once part of another token.
    "gpt-oss-20b": Family(
        "openai-gpt-oss-120b",
        ["<0x74>", "<|channel|>analysis<|message|>"],
        ["<|end|>", "<|start|>", "assistant", "<|channel|>", "final", "<|message|>"],
        "<|return|>",
        ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|call|>", "<|constrain|>"],
    ),
    "foundation-sec-8b": Family(
        "meta-llama-Llama-3.1-8B-Instruct",
        ["<think>"],
        ["</think>"],
        "<|eot_id|>",
        ["<|start_header_id|>", "<|end_header_id|>"],
        "{%- if add_generation_prompt %}<think>{% endif %}",
    ),
}


def write_speaker(path, family, variant):
    table = toys.successors(variant, "1", "PREFLIGHT_OK")
    answers = table.pop(toys.CLOSE)
    del table[toys.OPEN], table[toys.ASSISTANT]
    renamed = {toys.END: family.end, toys.CLOSE: family.closing[0]}
    table = {token: [renamed.get(t, t) for t in after] for token, after in table.items()}
    for chain in ([*family.opening, toys.THOUGHT[0]], family.closing):
        table |= {token: [after] for token, after in pairwise(chain)}
    # In JSON mode, the server's grammar for Gemma demands a fence.
    table[family.closing[-1]] = [*answers, "```json"]
    table |= {"```json": answers[-1:], "}": [family.end, "```"], "```": [family.end]}
    # The budget watches for the tokens of a marker's text, so these must be read as written.
    kinds = toys.vocabulary(table) | dict.fromkeys(family.opening[1:], TokenType.USER_DEFINED)
    kinds |= dict.fromkeys([*family.control, family.end], TokenType.CONTROL)
    templates = pinned_source() / "vendor/llama.cpp/models/templates"
    template = (templates / f"{family.template}.jinja").read_text() + family.added
    toys.write_table(path, path.stem, table, kinds, template)
    return path


@pytest.fixture
def run_profile(sealbench, prompts, tmp_path):
    def run(name, variant, **changes):
        builtin = load_profile(name)
        model = ModelSource(path=write_speaker(tmp_path / "toy.gguf", FAMILIES[name], variant))
        profile = builtin.with_settings(builtin.server.changed(threads=1, **changes))
        Path("p.toml").write_text(profile.model_copy(update={"model": model}).as_toml())
        return sealbench("run", "--profile", "p.toml", "--prompts", prompts(2))

    return run


@pytest.mark.parametrize("name", FAMILIES)
def test_the_thought_is_set_apart_from_the_answer(run_profile, name):
    ran = run_profile(name, "clean")
    assert ran.code == 0, ran.stderr
    assert (ran.counts(), ran.json["mean"]) == ({"cases": 2, "clean": 2}, 1)
    assert (ran.json["thinking"]["cases"], ran.json["methodology"]) == (2, "pristine")
    assert (
        bags.read(ran.json["bundle"], "provenance.json")["thinking"]["landed"] == "reasoning_field"
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_the_budget_closes_an_endless_thought(run_profile, name):
    ran = run_profile(name, "endless", reasoning_budget=64)
    assert ran.code == 0, ran.stderr
    assert (ran.counts(), ran.json["mean"]) == ({"cases": 2, "clean": 2, "budget_closed": 2}, 1)


def test_foundation_sec_needs_its_think_tag(run_profile):
    ran = run_profile("foundation-sec-8b", "clean", think_tag=None)
    assert ran.stop[:2] == ("preflight", "parser_incompatibility")
