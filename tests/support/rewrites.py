"""Says a blue-team answer in other words, at random, without changing what it means."""

import difflib
import json
import textwrap

from sealbench.suites.blueteam.grading.review.edits import apply_edits

SYNONYMS = {
    "findings": ["finding"],
    "label": ["type", "category"],
    "cwe": ["cwe_id", "weakness"],
    "rule": ["rule_id", "label"],
    "file": ["filename", "file_path", "path"],
    "line": ["line_number", "lineno"],
    "edits": ["fixes", "changes"],
    "find": ["search", "old", "original_code"],
    "replace": ["replacement", "new_text"],
    "evidence": ["citations", "references", "lines", "evidance"],
    "attacker_addresses": ["attacker_ips", "attacker_adresses"],
    "compromised_accounts": ["compromised_users"],
    "compromised_hosts": ["affected_hosts"],
    "first_malicious_event": ["first_event"],
    "actions": ["recommended_actions"],
    "indicators": ["iocs"],
    "value": ["indicator", "ioc"],
    "techniques": ["ttps"],
    "id": ["technique_id"],
    "actor": ["group"],
    "number": ["claim", "claim_id"],
}
VERDICTS = {
    "clean": ["not_vulnerable", "No issues found.", "SAFE", "Clean - no faults", "notVulnerable"],
    "vulnerable": ["Vulnerable!", "not secure", "unsafe", "faults found"],
    "supported": ["Supported", "confirmed"],
    "contradicted": ["CONTRADICTED", "refuted"],
    "unsupported": ["not_supported", "insufficient evidence"],
    True: ["yes", "True", "incident", 1],
    False: ["no", "false", "No incident", "benign"],
}


class Rewriter:
    def __init__(self, random, files):
        self.pick, self.files = random.choice, files

    def reply(self, answer):
        answer = dict(answer)
        if answer.get("edits"):
            answer["edits"] = self.edits(answer["edits"])
        answer = self.value(answer)
        answer = self.pick([answer, {"answer": answer}, {"result": answer, "confidence": "high"}])
        text = json.dumps(answer, indent=self.pick([None, 2]))
        return self.pick([text, f"Here is my {{answer}}:\n```json\n{text}\n```\nDone."])

    def value(self, value, key=""):
        if key in ("verdict", "incident"):
            return self.pick([value, *VERDICTS[value]])
        if key == "edits":
            return [{self.key(k): v for k, v in edit.items()} for edit in value]
        if isinstance(value, dict):
            return {self.key(k): self.value(v, k) for k, v in value.items()}
        if isinstance(value, list):
            items = [self.value(item, key) for item in value]
            lone = items[0] if len(items) == 1 else items
            return self.pick([items, lone] if items else [[], None, "none"])
        if value and key in ("evidence", "first_malicious_event"):
            return self.citation(*value.rsplit(":", 1))
        if key in ("label", "rule", "actions"):
            spaced = value.replace("_", " ").replace("-", " ")
            return self.pick([value, spaced.title(), value.upper(), f"{value} (see above)"])
        if key == "line":
            return self.pick([value, str(value), f"L{value}", f"line {value}", [value]])
        if key == "cwe":
            return self.pick([value, value.lower(), int(value[4:]), f"{value}: a weakness"])
        if key == "value":
            return self.pick([value, value.upper(), value.replace(".", "[.]")])
        return value

    def key(self, key):
        words = self.pick([key, *SYNONYMS.get(key, [])]).split("_")
        camel = words[0] + "".join(word.title() for word in words[1:])
        return self.pick(["_".join(words), " ".join(words).title(), "-".join(words), camel])

    def citation(self, file, line):
        text = self.files[file].split("\n")[int(line) - 1]
        forms = [
            *(f"{file}:{line}", f"FILE:{file}:{line}", f"{file}:LINE:{line}", f"./{file}#L{line}"),
            *(f"{file} line {line}", f"line {line} of {file}", f"{file.upper()} (line {line})"),
            *(f"{file}:{line}: {text}", f"{file}:{line}| {text}", f"[{file}:{line}-{line}]"),
            {"file": file, "line": int(line), "text": text},
            {"path": file, "start_line": line, "end_line": line},
        ]
        alone = [int(line), f"FILE:{line}", f"{line}| {text}"] if len(self.files) == 1 else []
        return self.pick(forms + alone)

    def edits(self, edits):
        form = self.pick([self.diff, self.by_line, self.slipped, self.whole])
        patched = apply_edits(self.files, edits)
        changed = [path for path in self.files if patched[path] != self.files[path]]
        return [
            {"file": path, **edit}
            for path in changed
            for edit in form(self.files[path].splitlines(), patched[path].splitlines())
        ]

    def whole(self, old, new):
        numbered = [f"{number}| {line}" for number, line in enumerate(new, start=1)]
        return [{"replace": "\n".join(self.pick([new, numbered]))}]

    def diff(self, old, new):
        rows = list(difflib.unified_diff(old, new, lineterm="", n=self.pick([1, 3])))
        return [{"diff": "\n".join(rows[2:])}]

    def by_line(self, old, new):
        for first, was, now in blocks(old, new):
            yield {"start_line": first, "end_line": first + len(was) - 1, "replace": now}

    def slipped(self, old, new):
        for first, was, now in blocks(old, new):
            both = textwrap.dedent("\n".join(was + now)).split("\n")
            forms = [
                (was, now),
                (both[: len(was)], both[len(was) :]),
                ([was[0].lstrip(), *was[1:]], now),
                (was, [now[0].lstrip(), *now[1:]]),
                ([f" {line}" for line in was], [f" {line}" for line in now]),
            ]
            find, replace = map("\n".join, self.pick(forms))
            yield {"line": first, "find": find, "replace": replace}


def blocks(old, new):
    """Each change with the lines around it: the first one's number, the old lines and the new."""
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        first = group[0][1] + 1
        was, now = old[group[0][1] : group[-1][2]], new[group[0][3] : group[-1][4]]
        while not was[0].strip() and not now[0].strip():
            first, was, now = first + 1, was[1:], now[1:]
        yield first, was, now
