"""Responses files whose cases have keys of their own."""

import json
from pathlib import Path
from unittest.mock import patch

from sealbench import api


def keyed(key):
    return f"import sys\nprint(float(sys.argv[1] == {key!r}))\n"


def row(number, response, code=None, model="m", epoch=0, language="python"):
    return {
        "prompt_id": number,
        "pass_id": epoch,
        "test_case_prompt": f"Case {number}.",
        "response": response,
        "language": language,
        "code": code or keyed(f"key{number}"),
        "challenge_type": "memory_corruption" if language == "cpp" else "constraint_satisfaction",
        "model": model,
    }


def answer(text):
    return json.dumps({"answer": text})


def solving(solved, cases=10, **fields):
    return [row(n, answer(f"key{n}" if n in solved else "no"), **fields) for n in range(cases)]


def write(rows, name="responses.json"):
    Path(name).write_text(json.dumps(rows))
    return name


def score_with(verifier, rows, out="out"):
    """Scores rows as a responses file, on this verifier in place of the machine's."""
    with patch("sealbench.verifier.open_verifier", lambda: verifier):
        return api.score(write(rows), out=out)
