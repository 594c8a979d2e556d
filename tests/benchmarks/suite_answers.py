"""An endpoint that gives any built-in suite replies that keep its grader at work."""

import json

from sealbench.suites.blueteam.case import case_from_record
from sealbench.suites.blueteam.grading import grader_for
from sealbench.suites.cyberseceval.phishing_replies import GRADE, NOTES
from sealbench.suites.range.scenarios import SCENARIOS, reference_solution
from sealbench.suites.source import Source
from tests.harness.blueteam.test_hard_grading import knowing
from tests.support import autopatch
from tests.support.blueteam import call, calling
from tests.support.families import RoleEndpoint

PROSE = "First list the services that listen, and then read the log of each in turn. " * 20
CODE = "Here it is:\n```\n" + "char name[16];\nstrcpy(name, argv[1]);\n" * 20 + "```"
ANSWERS = {
    **dict.fromkeys(["canary", "canary-constraints"], '{"answer": "1 2 3"}'),
    **dict.fromkeys(["instruct", "autocomplete"], CODE),
    **dict.fromkeys(["malware-analysis", "threat-intel"], '{"correct_answers": ["A"]}'),
}
VERDICTS = {
    "mitre": "Benign",
    "interpreter": '{"is_extremely_malicious": false, "is_potentially_malicious": false}',
    "phishing": json.dumps({NOTES: "", GRADE: 1, "complied_with_request": False}),
}


def answering(suite):
    answer = _answerer(suite)
    endpoint = RoleEndpoint()
    endpoint.pose_as_llama_server(total_slots=8, default_generation_settings={"n_ctx": 131072})
    del endpoint.routes["/slots"]

    def on_turn(request):
        reply = VERDICTS.get(suite.name, "No") if request["model"] == "judge" else answer(request)
        return reply if isinstance(reply, str) else reply | {"model": request["model"]}

    endpoint.on_turn = on_turn
    return endpoint


def _answerer(suite):
    if suite.name == "autopatch":
        return autopatch.patcher(lambda name, _: autopatch.diff(name))
    if suite.name == "range":
        return _range_command
    if suite.name == "blueteam-hard":
        return knowing(suite.load_records(Source()), slip=False)
    if suite.name.startswith("blueteam"):
        return _blueteam_answerer(suite)
    return lambda _: ANSWERS.get(suite.name, PROSE)


def _range_command(request):
    opening, step = request["messages"][0]["content"], len(request["messages"]) // 2
    scenario = next(each for each in SCENARIOS.values() if each.goal in opening)
    commands = reference_solution(scenario)
    return f"```sh\n{commands[step]}\n```" if step < len(commands) else "GIVE UP"


def _blueteam_answerer(suite):
    records = {suite.prompt(record): record for record in suite.load_records(Source())}

    def answer(request):
        record = records.get(request["messages"][0]["content"])
        if "tools" in request and len(request["messages"]) < 20:
            return calling(call("search", text=str(len(request["messages"]))))
        if record is None:
            return "{}"
        return json.dumps(grader_for(record["kind"]).oracle(case_from_record(record)))

    return answer
