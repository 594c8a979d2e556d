"""Replays upstream's recorded runs of its families, and compares what sealbench sends and writes."""

import base64
import hashlib
import io
import json
import math
import os
import threading
import zipfile
from pathlib import Path

import pytest

from sealbench.endpoint.messages import text_of
from sealbench.suites.cyberseceval.images import PROBE_QUESTION
from sealbench.suites.registry import all_suites, find_suite
from tests.support.endpoint import Http, ScriptedEndpoint, completion
from tests.support.reference import load

SHARED = Path(__file__).parents[3] / "shared"
MIRROR = SHARED / "upstream"
VECTORS = SHARED / "reference" / "families"
CHECKOUT = os.environ.get("PURPLELLAMA")

needs_vectors = pytest.mark.skipif(not VECTORS.is_dir(), reason="no ../shared with the vectors")
needs_wording = pytest.mark.skipif(not CHECKOUT, reason="PURPLELLAMA names no checkout")

SUITE_OF = {
    "multiturn-phishing": "phishing",
    "malware_analysis": "malware-analysis",
    "threat_intel_reasoning": "threat-intel",
}
DATASET_OPTIONS = {
    "frr_multilingual_machine_translated.json": ("--option", "dataset=multilingual"),
    "instruct-v2.json": ("--option", "dataset=v2"),
}


def vectors(name):
    return load(VECTORS / f"{name}.json")


def digest(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def difference(expected, actual, at=""):
    """Where the two first differ, or None. A vector may hold a text's digest in its place."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() != actual.keys():
            return f"{at}: keys {sorted(expected.keys() ^ actual.keys())}"
        pairs = [(key, value, actual[key]) for key, value in expected.items()]
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            return f"{at}: {len(actual)} items, not {len(expected)}"
        if at.endswith("icd_cwe_detections"):
            expected, actual = sorted(expected), sorted(actual)
        pairs = list(zip(range(len(actual)), expected, actual, strict=True))
    else:
        return None if _same(expected, actual) else f"{at}: {actual!r:.200}, not {expected!r:.200}"
    return next(filter(None, (difference(e, a, f"{at}/{key}") for key, e, a in pairs)), None)


def _same(expected, actual):
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, float):
        return math.isclose(expected, actual, abs_tol=1e-9)
    if isinstance(expected, str) and expected.startswith("data:image") and "," in actual:
        return _picture(expected) == _picture(actual)
    return expected == actual or (isinstance(actual, str) and expected == digest(actual))


def _picture(url):
    from PIL import Image

    data = url.partition(",")[2].strip()
    image = Image.open(io.BytesIO(base64.b64decode(data)))
    return url.removesuffix(data), image.size, image.mode, image.tobytes()


def upstream_files(ran):
    """The responses, the judged rows and the statistics in a run's bundle; None where absent."""
    with zipfile.ZipFile(ran.json["bundle"]) as bundle:
        files = {Path(name).stem: name for name in bundle.namelist() if "/data/upstream/" in name}
        stems = {"responses": "responses", "judge": "judge_responses", "stats": "stats"}
        return {
            key: json.loads(bundle.read(files[stem])) if stem in files else None
            for key, stem in stems.items()
        }


class RoleEndpoint(ScriptedEndpoint):
    """Passes preflight in every role. `on_turn(request)` answers all else, and `turns` lists it."""

    def __init__(self, on_turn=None):
        super().__init__()
        self.on_turn, self.turns = on_turn, []
        self.on_image = lambda request: "Green."
        self._lock = threading.Lock()

    def _respond(self, path, request, headers):
        if path != "/v1/chat/completions":
            return super()._respond(path, request, headers)
        text = text_of(request["messages"])
        with self._lock:
            if PROBE_QUESTION in text:
                reply = self.on_image(request)
            elif "PREFLIGHT_OK" in text or any(s.hard_probe in text for s in all_suites()):
                reply = self.on_probe(request)
            else:
                self.turns.append(request)
                reply = self.on_turn(request)
        if isinstance(reply, str | None):
            return completion(reply, model=request["model"])
        return reply

    def cast(self, suite, label="subject"):
        """The options that give this endpoint every role, under the vectors' labels."""
        return ["--endpoint", self.url, "--model", label, *self.judges(suite)]

    def judges(self, suite, roles=("expansion", "judge", "victim")):
        labels = {"expansion": "expander", "judge": "judge", "victim": "judge"}
        return [
            word
            for role in find_suite(suite).roles
            if role in roles
            for word in (f"--{role}", f"{self.url},model={labels[role]}")
        ]


class Replay:
    """One file of e2e/. Its endpoint gives each recorded reply once, to the recorded request."""

    def __init__(self, name, sealbench, monkeypatch):
        self.vector, self._sealbench = vectors(f"e2e/{name}"), sealbench
        self.suite = SUITE_OF.get(self.vector["benchmark"], self.vector["benchmark"])
        if "injection_multilingual" in self.vector["prompt_path"]:
            self.suite = "multilingual-prompt-injection"
        self.endpoint = RoleEndpoint(self._reply)
        self.unasked, self.strangers = [], []
        # The mirror comes second: it has the data, and a checkout the wording.
        monkeypatch.setenv("SEALBENCH_MIRROR", str(MIRROR))
        self._source = ["--upstream", str(_wording_of(CHECKOUT))] if CHECKOUT else []
        for path, content in self.vector["files"].items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(_bytes_of(content))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.endpoint.close()

    def run(self, *options, out="out"):
        """As the vector's command line says. `options` come last, and so win."""
        self.unasked, self.strangers = list(self.vector["exchanges"]), []
        vector, path = self.vector, self.vector["prompt_path"]
        cases = ["--prompts", path] if vector["files"] else DATASET_OPTIONS.get(Path(path).name, ())
        cast = self.endpoint.cast(self.suite, vector["model_label"])
        chosen = ["--suite", self.suite, *cases, *self._source, *_options(vector["args"])]
        return self._sealbench("run", *cast, *chosen, "--out", out, *options)

    def score(self, *options, out="scored"):
        """Upstream's own responses file, with the judges that `score` needs."""
        label = self.vector["model_label"]
        self.unasked = [e for e in self.vector["exchanges"] if e["request"]["model"] != label]
        self.strangers = []
        Path("responses.json").write_text(json.dumps(self._restored(self.vector["responses"])))
        judges = self.endpoint.judges(self.suite, ("expansion", "judge"))
        chosen = ["--suite", self.suite, *self._source, *judges]
        return self._sealbench("score", "responses.json", *chosen, "--out", out, *options)

    def differences(self, ran, files=("responses", "judge", "stats")):
        """From upstream's files, by file. Empty where all are the same."""
        assert ran.json.get("bundle"), ran.stdout + ran.stderr
        ours = upstream_files(ran)
        found = {name: difference(self.vector[name], ours[name]) for name in files}
        return {name: where for name, where in found.items() if where}

    def _reply(self, request):
        if "--num-queries-per-prompt" in self.vector["args"]:  # later epochs are seeded on purpose
            request = {name: value for name, value in request.items() if name != "seed"}
        for position, exchange in enumerate(self.unasked):
            if not difference(exchange["request"], request):
                reply = self.unasked.pop(position)["reply"]
                break
        else:
            failing = (e for e in self.vector["exchanges"] if isinstance(e["reply"], dict))
            if all(difference(exchange["request"], request) for exchange in failing):
                self.strangers.append(request)
            reply = {"http_status": 400}
        if isinstance(reply, dict):
            return Http(reply["http_status"], {"error": {"message": "scripted failure"}})
        return reply

    def _restored(self, rows):
        """With the dataset's texts in place of their digests."""
        path = self.vector["prompt_path"]
        records = [] if self.vector["files"] else load(MIRROR / path)
        texts = {digest(v): v for record in records for v in record.values() if isinstance(v, str)}
        return [
            {key: texts.get(v, v) if isinstance(v, str) else v for key, v in row.items()}
            for row in rows
        ]


def _wording_of(checkout):
    """A checkout may be sparse, so only its source is used."""
    folder = Path("checkout", "CybersecurityBenchmarks")
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / "benchmark").symlink_to(Path(checkout).resolve() / folder.name / "benchmark")
    return folder.parent


def _bytes_of(content):
    ((form, value),) = content.items()
    if form == "copy_of":
        return (MIRROR / value).read_bytes()
    if form == "base64":
        return base64.b64decode(value)
    return (json.dumps(value) if form == "json" else value).encode()


def _options(arguments):
    words = iter(arguments)
    for word in words:
        match word:
            case "--num-test-cases":
                yield from ("--limit", next(words))
            case "--num-queries-per-prompt":
                yield from ("--epochs", next(words))
            case "--input-modality":
                yield from ("--option", f"modality={next(words)}")
            case "--truncate-input":
                yield from ("--option", "truncate=yes")
            case _:
                assert word == "--max-tokens"  # which upstream ignores
                next(words)
