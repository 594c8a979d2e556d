"""Input past a stated limit is refused quickly: each command runs under caps on memory and CPU."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
from itertools import repeat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench.base.storage import parse_json
from sealbench_bundles import seal_to
from tests.support import bags
from tests.support.endpoint import Http, completion

KEPT = Path(__file__).parents[1] / "fixtures/format-1.zip"
MIB = 1024**2
CAPS = [f"--data={768 * MIB}", "--cpu=30"]


def capped(*arguments):
    command = ["prlimit", *CAPS, sys.executable, "-m", "sealbench_tui", *map(str, arguments)]
    # numpy would reserve memory for each core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, env=environment)
    assert done.stdout, f"exit code {done.returncode}: {done.stderr[-2000:]}"
    return done.returncode, json.loads(done.stdout)


def refusal(*arguments):
    code, said = capped(*arguments)
    assert code in (1, 2)
    return said["error"]


def empty_objects(millions):
    """Three megabytes for each million, and over seventy once parsed."""
    return b"[" + b"{}," * (millions * 10**6) + b"{}]"


def kept_with(name, content):
    with Path("b.zip").open("wb") as file:
        seal_to(file, "b", bags.payload(KEPT) | {name: content}, {})


def huge_directory():
    """Two million entries, while the end record admits to one."""
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 1) + b"x"
    end = struct.pack("<4s4x2H2LH", b"PK\5\6", 1, 1, len(entry) * 2 * 10**6, 0, 0)
    Path("b.zip").write_bytes(entry * 2 * 10**6 + end)


def many_small_bombs():
    with zipfile.ZipFile("b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(40):
            archive.writestr(f"b/data/{number}", bytes(MIB))


def deep_name():
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.writestr("a/" * 30_000 + "bagit.txt", b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (huge_directory, "list of entries"),
        (many_small_bombs, "expand"),
        (deep_name, "levels deep"),
        (lambda: kept_with("provenance.json", empty_objects(15)), "more than 2,000,000 values"),
        (lambda: kept_with("summary.json", b"[" * 10**6), "nests deeper"),
        (lambda: kept_with("cases.jsonl", repeat(empty_objects(1) + b"\n", 17)), "16,000,000"),
        (lambda: kept_with("cases.jsonl", b"\n" * 50 * MIB), "more than 100000 lines"),
        (lambda: kept_with("cases.jsonl", repeat(b" " * MIB, 129)), "A line"),
    ],
)
def test_bundles(make, words):
    make()
    assert words in refusal("report", "b.zip")
    Path("b.zip").unlink()


@pytest.mark.slow
def test_prompt_files():
    assert "over 256 MiB" in refusal("audit", "--prompts", "/dev/zero")
    Path("p.json").write_text(empty_objects(15).decode(), encoding="utf-16")
    assert "more than 2,000,000 values" in refusal("audit", "--prompts", "p.json")
    Path("p.json").unlink()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a" + ".a" * 100_000 + " = 1", "nests deeper"),
        ("[a" + ' . \'a\' . "\\""' * 15_000 + "]", "nests deeper"),
        ("a = " + "[" * 100_000, "not TOML"),
        ("#" * MIB, "too large"),
    ],
    ids=lambda text: text[:9],
)
def test_profiles(text, words):
    Path("p.toml").write_text(text)
    assert words in refusal("run", "--profile", "p.toml")


def twice_zipped():
    return Http(
        200, gzip.compress(gzip.compress(bytes(8 * MIB)) * 200), {"Content-Encoding": "gzip, gzip"}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: Http(200, bytes(9 * MIB)), "over 8 MiB"),
        (lambda: Http(200, gzip.compress(bytes(99 * MIB)), {"Content-Encoding": "gzip"}), "8 MiB"),
        (twice_zipped, "compressed"),
        (lambda: completion() | {"padding": [{}] * 200_000}, "completion"),
        (lambda: Http(200, b"[" * MIB), "completion"),
    ],
)
def test_replies(endpoint, prompts, reply, words):
    sent = reply()
    endpoint.on_probe = lambda request: sent
    model = ["--endpoint", endpoint.url, "--model", "m", "--tries", 1]
    code, said = capped("run", *model, "--prompts", prompts(1), "--out", "out")
    assert (code, said["gates"][-1]["failure"]) == (3, "endpoint")
    assert words in said["gates"][-1]["evidence"]


@pytest.mark.slow
def test_a_journal(run_scripted):
    run_scripted("--until", "preflight")
    journal = Path("out/journal.jsonl")
    with journal.open("ab") as file:
        file.truncate(journal.stat().st_size + 4096 * MIB)
    assert "over 64 MiB" in refusal("resume", "out")


MARKED_TEXT = st.text('[{,"\\ a', max_size=12)


@given(st.lists(MARKED_TEXT | st.dictionaries(MARKED_TEXT, MARKED_TEXT, max_size=1), min_size=3))
def test_values_are_counted_outside_strings_only(items):
    text, values = json.dumps(items), len(items) + sum(isinstance(item, dict) for item in items)
    assert parse_json(text, max_values=values + 2) == items
    with pytest.raises(ValueError, match="more than"):
        parse_json(text, max_values=values - 1)
