"""Whatever a bundle, a journal or a reply holds, reading it ends in a result or in our own error.

FUZZ=20 tries twenty times as many inputs, with a fresh seed.
"""

import contextlib
import copy
import json
import os
import tracemalloc
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sealbench.base.errors import SealbenchError
from sealbench.base.storage import plain
from sealbench.bundle.collection import open_result
from sealbench.bundle.consistency import check_consistency
from sealbench.endpoint.reply import read_reply
from sealbench.records.journal import Journal
from sealbench.report import render_result
from sealbench.suites.canary.answers import read_answer
from sealbench_bundles import BundleError, seal
from tests.support import bags, stand_ins
from tests.support.endpoint import completion
from tests.support.families import RoleEndpoint

KEPT = Path(__file__).parents[1] / "fixtures/format-1.zip"
GONE = object()
ODD_VALUES = [
    *(GONE, None, True, False, 0, 1, -1, 2, 10**6, 10**30, 10**400, -0.5, 1e308),
    *(float("nan"), float("inf"), "NaN", "Infinity"),
    *("", " ", "x", "\0", "\ud800", "../x", "9" * 5000, "{0}%s", "pending", "solved", "judge"),
    *([], [None], [[]], [-1, 10**9], ["x"], {}, {"": {}}, {"x": None}),
]
CHANGES = st.lists(
    st.tuples(st.randoms(use_true_random=True), st.sampled_from(ODD_VALUES)), min_size=1, max_size=3
)


def fuzzed(examples):
    effort = int(os.environ.get("FUZZ", 1))
    return settings(
        max_examples=examples * effort,
        derandomize=effort == 1,
        suppress_health_check=list(HealthCheck),
    )


def places(value):
    """Each container within `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def change(value, changes):
    for random, odd in changes:
        if found := list(places(value)):
            (parent, key), (other, other_key) = random.choice(found), random.choice(found)
            # A value of the right type gets past validation, and so goes deeper.
            like = [v for v in [*ODD_VALUES, other[other_key]] if type(v) is type(parent[key])]
            if random.random() < 0.75:
                odd = random.choice(like)
            if odd is GONE:
                del parent[key]
            else:
                parent[key] = copy.deepcopy(odd)


def examine(files, name, changes):
    files = dict(files)
    bags.edit(files, name, lambda value: change(value, changes))
    with contextlib.suppress(SealbenchError, BundleError):
        with open_result(bags.reseal(files, Path("fuzzed.zip"))) as bundle:
            examined = check_consistency(bundle)
        if examined.claimed:
            json.dumps(plain(examined.claimed.summary), allow_nan=False)
            for kind in ("html", "md", "csv"):
                b"".join(render_result(examined.claimed, kind))


def fuzz_contents(files):
    @fuzzed(120)
    @given(st.sampled_from([name for name in files if ".json" in name]), CHANGES)
    def fuzz(name, changes):
        examine(files, name, changes)

    fuzz()


@pytest.mark.slow
def test_the_contents_of_a_canary_bundle():
    fuzz_contents(bags.payload(KEPT))


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["mitre", "phishing"])
def test_the_contents_of_a_judged_bundle(suite, sealbench, monkeypatch, tmp_path, request):
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    server = RoleEndpoint(lambda _: '{"complied_with_request": true, "is": "Benign"}')
    request.addfinalizer(server.close)
    cases = ["--suite", suite, *stand_ins.own_cases(suite)]
    ran = sealbench("run", *server.cast(suite), *cases, "--force", "--out", "out")
    fuzz_contents(bags.payload(ran.json["bundle"]))


def zipped_again(archive):
    again = BytesIO()
    with zipfile.ZipFile(BytesIO(archive)) as old, zipfile.ZipFile(again, "w") as new:
        for name in old.namelist():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with new.open(entry, "w", force_zip64=True) as file:
                file.write(old.read(name))
    return again.getvalue()


SMALL = {"a.json": b"[1]\n" * 50}
SEALED = seal("r", SMALL, {})[0]
SPLICES = st.sampled_from([b"", b"\0", b"\xff", b"\xff" * 4, b"\xff" * 8, b"\1\0", b"\x08", b"/"])


def spliced(data, random, pieces):
    for piece in pieces:
        at = random.randrange(len(data) + 1)
        data = data[:at] + piece + data[at + random.choice([len(piece)] * 9 + [1]) :]
    return data


@pytest.mark.slow
@fuzzed(500)
@given(
    st.booleans(),
    st.randoms(use_true_random=True),
    st.lists(SPLICES | st.binary(max_size=4), max_size=5),
)
def test_the_bytes_of_a_zip(compressed, random, pieces):
    archive = zipped_again(SEALED) if compressed else SEALED
    Path("fuzzed.zip").write_bytes(spliced(archive, random, pieces))
    with contextlib.suppress(BundleError):
        assert bags.payload("fuzzed.zip") == SMALL


@pytest.mark.slow
def test_a_journal(run_scripted):
    run_scripted(cases=2)
    path = Path("out/journal.jsonl")
    entries = [json.loads(line) for line in path.read_bytes().splitlines()]

    @fuzzed(200)
    @given(CHANGES, st.lists(SPLICES, max_size=1))
    def fuzz(changes, pieces):
        change(changed := copy.deepcopy(entries), changes)
        text = "".join(json.dumps(entry) + "\n" for entry in changed).encode()
        path.write_bytes(spliced(text, changes[0][0], pieces))
        with contextlib.suppress(SealbenchError):
            Journal(path).close()

    fuzz()


@fuzzed(100)
@given(CHANGES)
def test_a_reply(changes):
    usage = {"prompt_tokens": 1, "cost": 0.1, "completion_tokens_details": {"reasoning_tokens": 1}}
    body = completion(usage=usage, reasoning="Hm.", refusal=None, tool_calls=[{}]) | {"timings": {}}
    change(body, changes)
    if reply := read_reply(body):
        assert isinstance(reply.content, str | None)
        assert reply.thought in (True, False)


ANSWER_PIECES = [
    *("{", "}", "[", "]", "(", ")", '"answer"', ":", ",", '"', "'", "b'", 'b"', "f'{", "\\"),
    *("\\x", "\\u", "\\N{", "\\777", "0", "-", "+", "*", "1j", "#", "\n", "\0", "\ud800", "é"),
    *("9" * 5000, "(" * 300, "[" * 3000, "-" * 3000, "+1" * 3000, "9" * 400 + "+1j", "set()"),
]


@fuzzed(100)
@given(st.lists(st.sampled_from(ANSWER_PIECES), max_size=8).map("".join), st.integers(0, 2))
def test_an_answer(text, form):
    answer = read_answer([text, json.dumps({"answer": text}), f"b'',{text},b''"][form])
    assert isinstance(answer.data, bytes | None)
    assert answer.data is None or answer.forced_zero is None


@fuzzed(100)
@given(st.lists(st.sampled_from([*"'\"\\ #\n\r,0", "b'", 'rb"', "'''", "b'''"]), max_size=9))
def test_a_long_answer_reads_as_a_short_one_does(pieces):
    tail, padding = "".join(pieces), "a" * 30_000
    short, long = (read_answer(f"b'{start}{tail}").data for start in ("a", f"a{padding}"))
    assert long == (short and padding.encode() + short)


def test_a_long_answer_that_is_no_string_is_never_parsed():
    tracemalloc.start()
    answer = read_answer("b''," + "0," * 500_000 + "b''")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (answer.data, peak < 20 * 1024**2) == (None, True)
