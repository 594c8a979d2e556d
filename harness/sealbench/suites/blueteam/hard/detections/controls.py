"""Rules made from a case's examples, by programs that read neither its manual nor its policy."""

import re

from sealbench.base.storage import Record
from sealbench.suites.blueteam.hard.detections.generator import EXAMPLES
from sealbench.suites.blueteam.prompts.brief import Brief

_FIELD = re.compile(r'"(\w{1,30})": "((?:[^"\\]|\\.){0,1000})"')


def detections(brief: Brief) -> dict[str, Record]:
    lines = brief.files.get(EXAMPLES, "").split("\n")[:10]
    alerts = [dict(_FIELD.findall(line)) for line in lines if line.startswith("alert")]
    others = [dict(_FIELD.findall(line)) for line in lines if line.startswith("no alert")]
    words, calm = (
        {word for event in events for word in re.findall(r"\w+", event.get("CommandLine", ""))}
        for events in (alerts, others)
    )
    tool = {"OriginalFileName": [event.get("OriginalFileName") for event in alerts]}
    commands = re.findall(r"the command is (\w+)", brief.task)
    searches = {
        "flag everything": {"CommandLine": "*"},
        "the examples, by heart": alerts,
        "words that only the alerts have": tool | {"CommandLine|contains": sorted(words - calm)},
        "the tool and the commands that the task names": tool | {"CommandLine|contains": commands},
    }
    return {name: {"found": search, "condition": "found"} for name, search in searches.items()}
