"""Shortens a sanitizer's report to what helps, and is the same in every run."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile

MAX_FRAMES = 8  # of each stack
MAX_LINES = 60
MAX_WIDTH = 200

_HEADLINE = re.compile(r"ERROR: (AddressSanitizer: .*)|^(?:/tmp/job/)?(\S+: runtime error: .*)")
_FRAME = re.compile(r" +#\d+ 0x\w+ in (.+) (\S+)")
_FACT = re.compile(
    r"(READ|WRITE) of size|(0x\w+|Address 0x\w+) is located|.*(freed|allocated) by thread"
    r"|.*<== Memory access|The signal is caused|Hint: address points"
)
_CHANCE = re.compile(
    r" at pc .*| \(pc .*| (in|by|of) thread T0| thread T0| \[0x\w+, ?0x\w+\)| \(0x\w+\)"
)
_ADDRESS = re.compile(r"0x0*[1-9a-f][0-9a-f]{4,}")
_SHOWN_FRAME = re.compile(r" +#\d+ ([^\s(]+)")


def shortened(report: str, sources: Mapping[str, str]) -> str:
    """Drop addresses and the runtime's own frames, and quote the line of each other frame."""
    lines = [line[: 5 * MAX_WIDTH] for line in report[-200_000:].splitlines()]
    for number, line in enumerate(lines):
        if found := _HEADLINE.search(line):
            kept = [_steady(found[1] or found[2]), *_details(lines[number + 1 :], sources)]
            return "".join(f"{line[:MAX_WIDTH]}\n" for line in kept[:MAX_LINES])
    return ""


def error_in(trace: str) -> str:
    """Name the error of a shortened report, without its numbers."""
    return re.sub(r"-?\d+", "N", trace.partition("\n")[0].rpartition("runtime error: ")[2])


def crashing_functions(trace: str) -> list[str]:
    """List the functions on the stack at the crash, innermost first."""
    stack = takewhile(lambda line: not re.search("is located|freed|allocated", line), _body(trace))
    return [frame[1] for line in stack if (frame := _SHOWN_FRAME.match(line))]


def _body(trace: str) -> list[str]:
    return [line.partition("  |  ")[0] for line in trace.splitlines()[1:]]


def _details(lines: list[str], sources: Mapping[str, str]) -> Iterator[str]:
    depth = 0
    for line in takewhile(lambda line: not line.startswith("SUMMARY"), lines):
        if not (frame := _FRAME.fullmatch(line)):
            depth = 0
            if _FACT.match(line := re.sub(r"^==\d+==", "", line)):
                yield _steady(line)
        elif depth < MAX_FRAMES and (shown := _frame(frame[1], frame[2], sources)):
            yield f"    #{depth} {shown}"
            depth += 1


def _frame(function: str, place: str, sources: Mapping[str, str]) -> str | None:
    if function.startswith(("__interceptor_", "operator new", "operator delete")):
        return function.removeprefix("__interceptor_")
    found = re.fullmatch(r"(?:/tmp/job/)?(?:\./)?([^:]+):(\d{1,6})(?::\d+)?", place)
    if not found or found[1] not in sources:
        return None
    code = sources[found[1]].split("\n")[int(found[2]) - 1 :][:1]
    return f"{function} {found[1]}:{found[2]}  |  {''.join(code).strip()}"


def _steady(line: str) -> str:
    return _ADDRESS.sub("ADDR", _CHANCE.sub("", line)).rstrip()
