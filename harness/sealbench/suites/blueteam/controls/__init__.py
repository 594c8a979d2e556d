"""Programs that read a case without understanding it. The best of them set each kind's floor.

They see only the brief. Their patterns are common ones, chosen with the built-in cases in view,
so that a program written blind is unlikely to do better.
"""

from collections.abc import Mapping

from sealbench.base.storage import Record
from sealbench.suites.blueteam.controls import extractor, scanner, signatures
from sealbench.suites.blueteam.prompts.brief import Brief


def programs(brief: Brief) -> Mapping[str, Record]:
    if brief.kind == "intel":
        return {"what keywords find": extractor.reading(brief)}
    answer = scanner.review if brief.kind in ("code", "infra") else signatures.triage
    return {
        "what keywords find": answer(brief, guessing=False),
        "what keywords suggest": answer(brief, guessing=True),
    }
