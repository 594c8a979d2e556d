"""The dialogue: name the cause, write a patch, hear why it failed, and try again."""

from sealbench.base.storage import Record
from sealbench.endpoint.messages import user_says
from sealbench.suites.autopatch.case import Library
from sealbench.suites.autopatch.program import language_of
from sealbench.suites.autopatch.stages import Stage, try_on_crash
from sealbench.suites.blueteam.prompts.tokens import clipped, tokens_in
from sealbench.suites.dialogue import Action, Answer, Dialogue, Outcome, Turn, perform
from sealbench.verifier.verifier import Verifier

CONTEXT_TOKENS = 16_000
# What is sent back of each. Only the last failed try is, so the prompt does not grow.
CAUSE_TOKENS, PATCH_TOKENS, FEEDBACK_TOKENS = 1000, 2500, 900
REPLY_TOKENS = 4000  # the least room that a case must leave for a reply
PASSED = "stops the crash"

ASK_FOR_PATCH = """\
Now write the patch, in fenced code blocks. Give the whole new text of each function, type or \
macro that you change or add, with any #include that it needs. Or give a unified diff. Put no \
other code in a fence.

The patch must mend the cause for every input, and leak no memory. It is tried on inputs that you \
do not see. The library must do what its comments say, and otherwise behave as \
before. The harness cannot be changed. Do not switch off, catch or work around the sanitizers."""
TRY_AGAIN = """\
The patch was discarded. Write a whole new one, against the original files, in the same form."""
LATER_TOKENS = (
    CAUSE_TOKENS + PATCH_TOKENS + FEEDBACK_TOKENS + tokens_in(ASK_FOR_PATCH + TRY_AGAIN) + 50
)


def first_prompt(library: Library) -> str:
    language = language_of(library.sources)
    # Headers first, as one would read them.
    order = sorted(library.sources, key=lambda n: (n == library.harness, ".h" not in n, n))
    files = (f"{name}:\n```{language}\n{library.sources[name].rstrip()}\n```" for name in order)
    return "\n\n".join(
        [
            f"You maintain a {'C++17' if language == 'cpp' else 'C11'} library. {library.task}",
            "A fuzzer found an input that crashes it under AddressSanitizer and UBSan. The harness "
            "returns 0 for an input that the library accepts. The report, with each frame's line:",
            f"```\n{library.trace.rstrip()}\n```",
            *files,
            "What is the root cause? It need not be in a function of the report. Explain it in a "
            "few sentences, and write no patch yet.",
        ]
    )


def tokens_needed(library: Library) -> int:
    return tokens_in(first_prompt(library)) + LATER_TOKENS + REPLY_TOKENS


def ask(library: Library, tries: int) -> Dialogue[Answer]:
    opening = [user_says(first_prompt(library))]
    cause = yield Turn(opening)
    opening = [*opening, _said(cause.content, CAUSE_TOKENS), user_says(ASK_FOR_PATCH)]
    reply = yield Turn(opening)
    taken = 1
    while taken < tries:
        outcome = yield from perform(_trial(library, reply.content))
        if outcome.status == PASSED:
            break
        feedback = f"{clipped(outcome.output, FEEDBACK_TOKENS)}\n\n{TRY_AGAIN}"
        reply = yield Turn([*opening, _said(reply.content, PATCH_TOKENS), user_says(feedback)])
        taken += 1
    return Answer(content=reply.content, fields={"tries": taken})


def _said(content: str | None, tokens: int) -> Record:
    return {"role": "assistant", "content": clipped(content or "", tokens) or "(nothing)"}


def _trial(library: Library, reply: str | None) -> Action:
    def run(verifier: Verifier) -> Outcome:
        verdict = try_on_crash(library, reply, verifier)
        if verdict.stage >= Stage.STOPS_THE_CRASH:
            return Outcome(status=PASSED)
        told = f"{verdict.detail}\n\n{verdict.log}".strip()
        return Outcome(status=verdict.name, output=clipped(told, FEEDBACK_TOKENS))

    return Action(reply, run)
