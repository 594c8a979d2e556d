"""Forges a run as a careful cheat would: in its journal, so that its new bundle reproduces."""

import json
import shutil
from pathlib import Path

from sealbench import api
from sealbench.endpoint.token_ids import FIELD, pack, tokens_in
from sealbench_profiles import ModelSource, prepare_model


class Forgery:
    """A copy of a finished run's folder."""

    def __init__(self, run, folder):
        self.folder = Path(shutil.copytree(run, folder, ignore=shutil.ignore_patterns("*.zip")))
        lines = (self.folder / "journal.jsonl").read_text().splitlines()
        self.entries = [json.loads(line) for line in lines]
        asked = [entry for entry in self.entries if entry.get("key", "").startswith("case ")]
        self.replies = {entry["key"]: Stored(entry["exchange"]) for entry in asked}

    @property
    def sessions(self):
        return [entry["session"] for entry in self.entries if entry["kind"] == "observed"]

    def sold_as(self, path):
        file = prepare_model(ModelSource(path=Path(path)))
        facts = {"file": file.path.name, "sha256": file.sha256, "bytes": file.size}
        for session in self.sessions:
            session["model"] |= facts | {"quantization": file.header.quantization}
        return self

    def claiming(self, **settings):
        """State other request settings than those that were sent."""
        for session in self.sessions:
            session["request"]["settings"] |= settings
            session["server"]["sent"] |= settings
        return self

    def rotated(self):
        """Give each case the next one's reply, under its own seed."""
        replies = list(self.replies.values())
        bodies = [reply.exchange["body"] for reply in replies]
        for reply, body in zip(replies, bodies[1:] + bodies[:1], strict=True):
            reply.exchange["body"] = body
        return self

    def seal(self, **options):
        lines = (json.dumps(entry) + "\n" for entry in self.entries)
        (self.folder / "journal.jsonl").write_text("".join(lines))
        return api.resume(self.folder, **options).bundle


class Stored:
    """One reply in the journal."""

    def __init__(self, exchange):
        self.exchange = exchange

    @property
    def body(self):
        return json.loads(self.exchange["body"])

    @property
    def tokens(self):
        return tokens_in(self.body)

    def change(self, tokens=None, finish_reason=None, **message):
        body = self.body
        body["choices"][0]["message"] |= message
        if finish_reason:
            body["choices"][0]["finish_reason"] = finish_reason
        if tokens is not None:
            body[FIELD] = tokens if isinstance(tokens, str) else pack(tokens)
        self.exchange["body"] = json.dumps(body)
