"""Bundles of a quiz on which each scripted model earns the scores that it is given."""

import json
from contextlib import closing
from pathlib import Path

from sealbench import api
from tests.support.endpoint import ScriptedEndpoint, completion, copying


class Quiz(api.Suite):
    """An answer starts with its own score."""

    measure = "mean score"
    fractional = True
    facet_fields = {"category": "topic"}  # noqa: RUF012

    def load_records(self, source):
        return questions(range(3))

    def grade(self, record, answer, verifier):
        score = float(answer.content.partition(" ")[0] or 0)
        return api.graded(score, "right" if score == 1 else "wrong")

    def controls(self, record):
        return {"a guess": api.Answer(content="0.1")}


def questions(numbers):
    return [
        {"name": f"q{n}", "prompt": f"Case {n}. Answer.", "topic": ("even", "odd")[n % 2]}
        for n in numbers
    ]


def quiz_bundle(model, scores, out=None, suites=("quiz",), said="", cost=None, **options):
    """Runs a model. `scores` is a list, or a dict by case. A completion is sent as it is."""
    scores = scores if isinstance(scores, dict) else dict(enumerate(scores))
    usage = {"prompt_tokens": 9, "completion_tokens": 5, **({"cost": cost} if cost else {})}

    def reply(score):
        return score if isinstance(score, dict) else completion(f"{score} {said}", usage=usage)

    Path("quiz.json").write_text(json.dumps(questions(scores)))
    cases = {"prompts": "quiz.json"} if len(suites) == 1 else {}
    with closing(ScriptedEndpoint()) as endpoint:
        endpoint.on_probe = copying
        endpoint.on_case = lambda number, _: reply(scores[number])
        options |= {"endpoint": endpoint.url, "model": model, "out": out or model, **cases}
        return api.run([Quiz(name=name) for name in suites], **options).bundle
