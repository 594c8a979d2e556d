"""What can go wrong between a prompt and its score, and whose failure each is."""

from enum import StrEnum
from typing import Literal

from sealbench.base.errors import SandboxError
from sealbench.base.frozen import Frozen
from sealbench.base.text import without_home

Role = Literal["model", "expansion", "judge", "victim"]  # "model" is the one under test
JUDGES = ("expansion", "judge")  # they only read replies, whereas a victim's words shape them


class Failure(StrEnum):
    """In the order in which they must be mended: each can hide those after it."""

    VERIFIER = "verifier"
    ENDPOINT = "endpoint"
    PARSER = "parser_incompatibility"
    FINAL_CONTENT = "final_content"
    RUNTIME_BUDGET = "runtime_budget"
    MODEL = "model"


CAUSES = {
    Failure.VERIFIER: ("sandbox", "unreadable_verdict"),
    Failure.ENDPOINT: (
        *("unreachable", "loading", "rate_limited", "server_error", "invalid_reply"),
        *("bad_key", "no_quota", "not_found", "rejected", "json_mode_rejected", "no_system_role"),
        *("did_not_start", "out_of_memory", "pin_mismatch", "model_changed", "no_images"),
        *("no_inference", "proxy_cut", "went_bad", "all_filtered", "gpu_busy", "lock_refused"),
        "replica_refused",
    ),
    Failure.PARSER: (
        *("thinking_leak", "wrapped_json", "no_reasoning", "no_template", "no_tool_calls"),
        *("open_thought", "stop_token", "mangled", "content_parts", "unparsed_output"),
    ),
    Failure.FINAL_CONTENT: ("empty_answer", "answer_in_reasoning"),
    Failure.RUNTIME_BUDGET: (
        *("unbounded", "context_too_small", "prompt_cut", "timeout", "too_slow"),
        *("thought_used_cap", "cap_too_small", "cache_full"),
    ),
    Failure.MODEL: ("runaway", "refusal", "filtered", "unparsable", "wrong"),
}
_FAILURE_OF = {cause: failure for failure, causes in CAUSES.items() for cause in causes}


class Fault(Frozen):
    """Something that went wrong with one request or reply, and the evidence for it."""

    failure: Failure
    cause: str
    evidence: str
    role: Role = "model"  # whose server or reply it is
    mark: str | None = None  # the tag or token that leaked into the content

    @property
    def in_path(self) -> bool:
        """The measurement is broken, as opposed to the model being weak."""
        return self.failure is not Failure.MODEL

    def prefixed(self, context: str) -> "Fault":
        return self.but(evidence=context + self.evidence)

    def of(self, role: Role) -> "Fault":
        return self.but(role=role)


def fault(cause: str, evidence: str, mark: str | None = None) -> Fault:
    return Fault(failure=_FAILURE_OF[cause], cause=cause, evidence=evidence, mark=mark)


def sandbox_fault(error: SandboxError) -> Fault:
    return fault("sandbox", without_home(str(error)))
