"""How a model is served. These are validated values, never raw flags."""

import datetime
import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sealbench_profiles._clock import date_macro, date_variables

UNLIMITED = -1
MAX_TOKENS = 2**22
MAX_SEED = 2**31 - 1
CHECKPOINTS = 2
SET_BY_THE_RUN = {"slots", "slot_context", "prompt_cache"}
# No field of a reply says that the budget closed a thought. This text then ends the reasoning.
BUDGET_MESSAGE = " Time is up. I must answer now."

THINK_TAG = r"^(<[A-Za-z][A-Za-z0-9_:-]{0,30}>|\[[A-Z_]{1,30}\])$"  # its closing tag adds a slash

Date = Annotated[str, AfterValidator(lambda text: datetime.date.fromisoformat(text).isoformat())]
Layers = Annotated[int, Field(ge=0, le=4096)] | Literal["auto", "all"]
CacheType = Literal["f16", "q8_0", "q4_0"]

# llama-server learns a model's tags by rendering a turn with and without reasoning_content.
# This goes before a template that never shows that field, and makes it do so.
_DECLARE_TAGS = """\
{%- set declared = namespace(turns=[]) -%}
{%- for turn in messages -%}
{%- if turn.reasoning_content -%}
{%- set text = 'OPEN' + turn.reasoning_content + 'CLOSE' + (turn.content or '') -%}
{%- set declared.turns = declared.turns + [{'role': turn.role, 'content': text}] -%}
{%- else -%}
{%- set declared.turns = declared.turns + [turn] -%}
{%- endif -%}
{%- endfor -%}
{%- set messages = declared.turns %}"""


def fair_budget(cap: int) -> int:
    """The most thinking that leaves the answer a quarter of the cap, and at least 320 tokens."""
    return max(0, cap - max(cap // 4, 320))


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Settings(Table, strict=True):
    context: int = Field(16384, ge=256, le=MAX_TOKENS)  # the most for one request
    output_cap: int = Field(4096, ge=UNLIMITED, le=MAX_TOKENS)
    thinks: bool | None = None  # true makes preflight demand reasoning; false turns it off
    reasoning_format: Literal["deepseek", "deepseek-legacy", "none"] = "deepseek"
    reasoning_budget: int = Field(3072, ge=UNLIMITED, le=MAX_TOKENS)
    chat_template: str | None = None  # in place of the model's own
    think_tag: str | None = Field(None, pattern=THINK_TAG)  # where the template declares none
    date: Date | None = None  # what a template that reads the clock is told
    seed: int = Field(1, ge=0, le=MAX_SEED)
    cache_type: CacheType = "f16"  # of keys and values alike: mixed pairs are slow on CUDA
    gpu_layers: Layers = "auto"
    cpu_expert_layers: Layers = "auto"
    threads: int | None = Field(None, ge=1, le=1024)
    lock_memory: bool = False  # keeps the weights in system memory out of swap
    # A run sets the rest, never a profile.
    slots: int = Field(1, ge=1, le=64)
    slot_context: int | None = Field(None, ge=256, le=MAX_TOKENS)  # where a suite needs less
    prompt_cache: bool = False

    @property
    def slot_size(self) -> int:
        return min(self.slot_context or self.context, self.context)

    @property
    def checkpoints(self) -> int:
        """A sliding window or a recurrent state needs these to reuse a dialogue's earlier turns."""
        return CHECKPOINTS if self.prompt_cache and not self.slot_context else 0

    def changed(self, **values: object) -> Self:
        return self.model_validate(self.model_dump() | values)

    def with_one_slot(self) -> Self:
        """Give the settings under which equal requests get equal replies."""
        return self.changed(slots=1, slot_context=None, prompt_cache=False)

    def template_override(self, models_own: str | None) -> str | None:
        """The template to serve, or None where the model's own does as it is."""
        preamble = date_macro(self.date) if self.date else ""
        if tag := self.think_tag:
            closing = f"{tag[0]}/{tag[1:]}"
            preamble += _DECLARE_TAGS.replace("'OPEN'", f"'{tag}'").replace(
                "'CLOSE'", f"'{closing}'"
            )
        template = self.chat_template or (models_own if preamble else None)
        return template and preamble + template

    def flags(self) -> list[str]:
        """With the prompt cache on, or a second slot busy, equal requests stop repeating."""
        flags = ["--parallel", str(self.slots), "--cache-ram", "0"]
        flags += [] if self.prompt_cache else ["--no-cache-prompt"]
        # Each slot has a cache of its own, so that none can fill another's.
        flags += [
            "--ctx-size",
            str(self.slot_size * self.slots),
            "--n-predict",
            str(self.output_cap),
        ]
        flags += ["--seed", str(self.seed), "--jinja", "--reasoning-format", self.reasoning_format]
        flags += ["--reasoning-budget", str(self.reasoning_budget)]
        # Where the template has closed the thought already, the message would land in the answer.
        if self.thinks is not False and self.reasoning_budget:
            flags += ["--reasoning-budget-message", BUDGET_MESSAGE]
        if self.date:
            flags += ["--chat-template-kwargs", json.dumps(date_variables(self.date))]
        flags += ["--cache-type-k", self.cache_type, "--cache-type-v", self.cache_type]
        # The server's own fit follows free memory, so it would place layers anew at each start.
        flags += ["--fit", "off", "--gpu-layers", str(self.gpu_layers)]
        if self.gpu_layers == 0:  # or it would still take GPU memory, to read prompts there
            flags += ["--device", "none"]
        if self.cpu_expert_layers == "all":
            flags += ["--cpu-moe"]
        elif self.cpu_expert_layers not in (0, "auto"):
            flags += ["--n-cpu-moe", str(self.cpu_expert_layers)]
        if self.thinks is not None:
            flags += ["--reasoning", "on" if self.thinks else "off"]
        if self.threads:
            flags += ["--threads", str(self.threads)]
        flags += ["--ctx-checkpoints", str(self.checkpoints)]
        # Level 4 logs where the buffers went.
        return [*flags, "--offline", "--verbosity", "4"]
