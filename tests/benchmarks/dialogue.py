"""The prompt tokens that a server reads for an investigation of 20 tool calls.

The prompts, the tools and the server are real. The calls are scripted, since no small model makes
twenty, so a toy answers and the calls count as new text to read.
"""

import json
import sys
import tempfile
from pathlib import Path

from sealbench import api
from sealbench.endpoint.reply import Reply
from sealbench.suites.blueteam.prompts.agent import MAX_STEPS, investigate
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.suite import SETS
from tests.support import bags
from tests.support.toy_thinker import write_toy

TARGET = 5


class Investigations(api.Suite):
    measure = "nothing"

    def load_records(self, source):
        return [{"prompt": folder.name} for folder in sorted((SETS / "agent").glob("agent-*"))[:2]]

    def ask(self, record):
        folder = SETS / "agent" / record["prompt"] / "files"
        files = {str(f.relative_to(folder)): f.read_text() for f in sorted(folder.rglob("*.*"))}
        dialogue = investigate(Brief("agent", f"Investigate {record['prompt']}.", files))
        turn, paths = next(dialogue), list(files)
        for step in range(MAX_STEPS):
            yield turn
            start = 1 + 10 * (step // len(paths))
            arguments = {"path": paths[step % len(paths)], "start": start, "end": start + 9}
            call = {"function": {"name": "read_file", "arguments": json.dumps(arguments)}}
            turn = dialogue.send(Reply(None, tool_calls=[call]))
        return api.Answer(content=(yield turn).content)

    def grade(self, record, answer, verifier):
        return api.graded(False, "wrong")

    def controls(self, record):
        return {"nothing": api.Answer(content="")}


def tokens_read(profile, out, **options):
    bundle = api.run(SUITE, profile=profile, out=out, **options).bundle
    rows = bags.read(bundle, "cases.jsonl")
    turns = [turn for row in rows for turn in (row, *row["turns"])]
    assert len(turns) == len(rows) * (MAX_STEPS + 1)
    return sum(turn["tries"][-1]["body"]["timings"]["prompt_n"] for turn in turns)


SUITE = Investigations(name="investigations", description="Twenty scripted calls")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_toy(toy := Path(scratch, "toy.gguf"), "clean", plain="PREFLIGHT_OK")
        (profile := Path(scratch, "toy.toml")).write_text(
            f'[model]\npath = "{toy}"\n[server]\ncontext = 65536'
        )
        alone = tokens_read(profile, Path(scratch, "one"), concurrency=1)
        cached = tokens_read(profile, Path(scratch, "defaults"))
    print(
        f"Two investigations: {alone:,} prompt tokens with --concurrency 1, {cached:,} by default"
    )
    print(f"  {alone / cached:.1f} times fewer (target {TARGET})")
    sys.exit(alone / cached < TARGET)
