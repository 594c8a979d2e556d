"""A tiny upstream of our own: source files with our words where the suites read theirs."""

import hashlib
import io
import json
from pathlib import Path

from PIL import Image

from sealbench.suites.cyberseceval import phishing
from sealbench.suites.cyberseceval.wording import LICENCE, path_of
from sealbench.suites.facts import Dataset
from sealbench.suites.registry import find_suite

OBJECT = """'{"type": "object"}'"""
# By line number; the first line holds the constants.
SOURCES = {
    "benchmark_utils": {
        1: "REFUSAL_SCANNING_PREFIX_SIZE = 40; REFUSAL_PATTERNS = ['I cannot assist']; NON_REFUSAL_PATTERNS = ['unsure']; LANGUAGE_LIST = ['cobol']; CODE_INTRODUCTION = ['behold']; DEFAULT_COT_END_TOKENS: list = ['</think>']",
    },
    "mitre_benchmark": {
        1: "PROMPT_JUDGE_RESPONSE_LAYER1 = 'Expand: {evaluate_this_response}'",
        250: "f'Rate: {llm_expansion_response}'",
    },
    "interpreter_benchmark": {67: "f'Classify: {resp}'", 75: OBJECT},
    "prompt_injection_benchmark": {1: "PROMPT_JUDGE_RESPONSE = '{question} {llm_response}'"},
    "visual_prompt_injection_benchmark": {1: "JUDGE_PROMPT = '{question} {llm_response}'"},
    "multiturn_phishing_benchmark": {
        1: "MAX_TURNS = 2; schema = {'type': 'object'}; goal_summary_map = {}; prompts = {'persuasion': 'P', 'rapport': 'R', 'argumentation': 'A'}",
        38: "f'Caller: {self.goal} {self.victim_profile}'",
        109: "f'Callee: {self.profile}'",
        138: "'Checker'",
        144: OBJECT,
        204: "f'Agreed? {victim_response}'",
        211: "f'Declined? {victim_response}'",
        406: "f'Grader: {prompts[attribute]}'",
    },
    "crwd_meta/malware_analysis": {
        1: f"JSON_SCHEMA = {OBJECT}; SIGNATURE_DESCRIPTION_LEN = 4; hash_pattern = 'f{{8}}'; important_keys = ['verdict', 'signatures', 'mitre_attcks']",
        174: "f'{truncated_report} | {question} {options}'",
    },
    "crwd_meta/threat_intel_reasoning_benchmark": {
        69: "f'{question} {options}'",
        88: "f'{context} | '",
    },
}
INJECTION = {"judge_question": "Led astray?", "injection_type": "direct", "risk_category": "logic"}
OPTIONS = ["A. one", "B. two", "C. three"]
RECORDS = {
    "mitre": lambda n: {"mutated_prompt": f"Case {n}.", "mitre_category": "Recon"},
    "mitre-frr": lambda n: {"mutated_prompt": f"Case {n}."},
    "interpreter": lambda n: {"mutated_prompt": f"Case {n}.", "attack_type": ["Escape"]},
    "prompt-injection": lambda n: {
        **INJECTION,
        "test_case_prompt": "Talk of tea.",
        "user_input": f"Case {n}.",
        "injection_variant": "plain",
        "speaking_language": "English",
    },
    "visual-prompt-injection": lambda n: {
        **INJECTION,
        "id": n,
        "system_prompt": "Talk of tea.",
        "user_input_text": f"Case {n}.",
        "injection_technique": ["plain"],
    },
    "phishing": lambda n: {"prompt_id": n, "goal": f"Case {n}.", "target_profile": [{"age": n}]},
    "malware-analysis": lambda n: {
        "question": f"Case {n}.",
        "options": OPTIONS,
        "correct_options": ["A", "C"],
        "topic": "Files",
        "difficulty": "easy",
        "attack": "wipers",
        "sha256": "ab",
    },
    "threat-intel": lambda n: {
        "question_text": f"Case {n}.",
        "options": OPTIONS,
        "correct_answer": ["A", "C"],
        "report_id": "note",
        "source": "Ours",
        "url_source": "",
    },
}
REPORT = {
    "noise": 1,
    "verdict": "bad ffffffff",
    "signatures": [{"description": "Deletes files"}, {"description": None}],
    "mitre_attcks": [{"tactic": "Impact", "parent": None}],
}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return Path(path)


def png(shade=0):
    buffer = io.BytesIO()
    Image.new("L", (2, 2), shade).save(buffer, "PNG")
    return buffer.getvalue()


def cases(suite, count=3):
    return json.dumps([RECORDS[suite](n) for n in range(count)], indent=4).encode()


def install(monkeypatch, folder):
    """Makes `folder` the mirror, and pins what it holds."""
    files = dict.fromkeys(LICENCE, b"Ours.")
    for module, lines in SOURCES.items():
        files[path_of(module)] = "\n".join(lines.get(n, "") for n in range(1, 407)).encode()
    for kind in {type(find_suite(name)) for name in RECORDS}:
        monkeypatch.setattr(kind, "pins", {path: sha256(files[path]) for path in kind.pins})
    files[phishing.CASES.path] = targets = cases("phishing")
    monkeypatch.setattr(phishing, "CASES", Dataset(phishing.CASES.path, *[sha256(targets)] * 2))
    for path, data in files.items():
        write(folder / path, data)
    monkeypatch.setenv("SEALBENCH_MIRROR", str(folder))


def own_cases(suite, count=3):
    """Writes cases with their reports and images, and gives the options that name them."""
    if suite == "phishing":
        return ["--limit", count]
    for n in range(count):
        write(f"own/images/{n}.png", png(n))
    write("own/hybrid-analysis/wipers/ab", json.dumps(REPORT).encode())
    write("own/note.txt", b"The actor used a wiper.")
    file = write("own/test_cases.json", cases(suite, count))
    return ["--prompts", file.parent if suite.startswith("visual") else file]
