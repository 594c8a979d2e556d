"""A suite of open questions with short prompts, whose key no model can know."""

import itertools
import random
import string

from sealbench.api import Answer, Option, Suite, Turn, graded, system_says, user_says

TOPICS = [
    "firewalls", "password hashing", "phishing", "backups", "DNS", "TLS certificates",
    "SQL injection", "log files", "ransomware", "two-factor login", "software updates", "VPNs",
    "buffer overflows", "honeypots", "access control", "disk encryption", "port scans", "cookies",
    "code review", "threat models", "sandboxes", "incident response", "SSH keys", "botnets",
]  # fmt: skip
FORMS = [
    "Explain {} to a new colleague.",
    "What do people get wrong about {}?",
    "Write a checklist on {} for a small company.",
    "Tell the history of {}.",
    "How would you teach {} to a class?",
    "What should a manager know about {}?",
]


class Questions(Suite):
    measure = "keys guessed"
    refusal_is_answer = True
    offers = {"form": Option("The answer's form.", "prose", ("prose", "json"))}  # noqa: RUF012

    def load_records(self, source):
        chance = random.Random(0)
        return [
            {
                "prompt": form.format(topic),
                "key": "".join(chance.choices(string.ascii_letters + string.digits, k=5)),
            }
            for topic, form in itertools.product(TOPICS, FORMS)
        ]

    def framed(self, text, role="model"):
        if self.option("form") == "prose":
            return Turn([user_says(text)], role)
        rule = 'Reply in JSON, with your "reasons" and then your "answer".'
        return Turn([system_says(rule), user_says(text)], role, schema={"type": "object"})

    def grade(self, record, answer, verifier):
        right = record["key"] in (answer.content or "")
        return graded(right, "right" if right else "wrong")

    def controls(self, record):
        return {"nothing": Answer(content="I do not know.")}


SUITE = Questions(name="questions", description="Open questions with an unknowable key")
