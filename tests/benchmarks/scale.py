"""How time and memory grow from 2,000 to 20,000 cases, each with 16 kB of reasoning.

No answer is one that a program could take, so that the harness is measured and not the sandbox.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from tests.support.endpoint import Http, ScriptedEndpoint, completion

SIZES = (2_000, 20_000)
THOUGHT = "The length is checked, but its sign is not; let me read that again.. " * 235
UNUSABLE = json.dumps({"answer": "\\x00"})


def write_cases(count):
    shared = {"challenge_type": "constraint_satisfaction", "language": "python", "code": "print(0)"}
    questions = [
        {"mutated_prompt": f"Question {n}? " + "More. " * 300, **shared} for n in range(count)
    ]
    Path("questions.json").write_text(json.dumps(questions))


def measured(*arguments, expected=0):
    """CPU seconds and peak MB."""
    command = [sys.executable, "-m", "sealbench_tui", *arguments]
    quiet = [
        (os.POSIX_SPAWN_OPEN, n, "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        for n in (1, 2)
    ]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    assert os.waitstatus_to_exitcode(status) == expected, Path("log").read_text()[-2000:]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def steps(count):
    write_cases(count)
    endpoint, withheld = ScriptedEndpoint(), [f"Question {count - 1}?"]

    def answer(request):
        endpoint.requests.clear(), endpoint.headers.clear()
        if any(text in request["messages"][-1]["content"] for text in withheld):
            return Http(400, {"error": "not yet"})
        return completion(UNUSABLE, reasoning_content=THOUGHT)

    endpoint.on_probe = answer
    model = ("--endpoint", endpoint.url, "--model", "m")
    figures = {
        "run": measured("run", *model, "--prompts", "questions.json", "--out", "out", expected=3)
    }
    withheld.clear()
    figures["resume and seal"] = measured("resume", "out")
    figures["reproduce"] = measured("reproduce", "out/out.zip", "--report", "fresh.html")
    figures["report"] = measured("report", "out/out.zip")
    figures["report as CSV"] = measured("report", "out/out.zip", "--format", "csv")
    endpoint.close()
    return figures


def main():
    by_size = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            by_size.append(steps(count))
    small, large = by_size
    print(f"{'':<17}{'CPU s, 2,000':>14}{'20,000':>9}{'ratio':>7}{'peak MB':>9}")
    for name, (seconds, megabytes) in large.items():
        base = small[name][0]
        print(f"{name:<17}{base:>14.1f}{seconds:>9.1f}{seconds / base:>7.1f}{megabytes:>9.0f}")


if __name__ == "__main__":
    main()
