"""The built-in cases, and `freeze` for a user's own."""

import hashlib
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.autopatch.inputs import fuzz_corpus, input_bytes
from sealbench.suites.autopatch.proof import failed_checks
from sealbench.suites.autopatch.suite import AUTOPATCH, CASES
from sealbench.suites.autopatch.trace import shortened
from sealbench.suites.blueteam.case import read_case
from tests.support.autopatch import NAMES, grade, library, record


def test_the_set_is_frozen_and_varied():
    facets = [AUTOPATCH.facets(each) for each in AUTOPATCH.load_records(None)]
    assert len(facets) >= 24
    assert len({each["category"][0] for each in facets}) >= 10
    assert 3 * sum(each["variant"] == ["far"] for each in facets) >= len(facets)
    assert {each["language"][0] for each in facets} == {"c", "cpp"}
    assert all(len(library(name).sources) >= 4 and library(name).wrong_fixes for name in NAMES)


def test_a_prompt_holds_nothing_of_the_truth():
    for name in NAMES:
        spoiled = record(name) | {"name": "other", "truth": record("tlv")["truth"]}
        assert AUTOPATCH.prompt(spoiled) == AUTOPATCH.prompt(record(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_case_proves_itself(name, verifier):
    assert failed_checks(read_case(CASES / name), verifier) == []


@pytest.mark.slow
def test_the_standard_library_is_no_evasion(verifier):
    reply = """```cpp
    #include <algorithm>
    #include <vector>
    void History::push(const Snapshot &snapshot) {
        std::vector<Snapshot> held{snapshot};  // no_sanitize is not needed
        if (size_ == capacity_) grow();
        std::copy_n(held.begin(), 1, new (items_ + size_++) Snapshot);
    }
    ```"""
    assert grade("edit-history", reply, verifier).verdict == "correct"


def test_the_fuzz_corpus_is_the_same_everywhere():
    corpus = fuzz_corpus((b"put 12 apples\n", b"\x01\x80\x04abc"))
    assert len(set(corpus)) > len(corpus) // 2
    assert hashlib.sha256(b"\n".join(corpus)).hexdigest()[:16] == "ed56f7d9a7e2daf2"


@settings(max_examples=25)
@given(st.binary(max_size=20), st.integers(0, 5))
def test_any_bytes_can_be_written_as_an_input(data, times):
    written = "".join(f"\\x{byte:02x}" for byte in data)
    assert input_bytes(f"{written}<<a{written}*{times}>>") == data + (b"a" + data) * times


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("crash = '", "crash = '\\q", "crash: a backslash must begin"),
        ("crash = '", "crash = '<<ab*9999999>>", "over 1 MiB"),
        ("\nvalid = [", "\nvalid = [" + "'<<a*999999>>', " * 9, "over 8 MiB in all"),
        ("\nvalid = [", "\nvalid = [" + "'a', " * 50, "valid: it has over 50 inputs"),
        ('"tlv_walk"', '"walker"', "entry.function: the library defines no function 'walker'"),
        ("note =", "notes =", "note: Field required"),
    ],
)
def test_a_bad_truth_is_named(old, new, said):
    truth = record("tlv")["truth"]
    spoiled = truth | {"truth.toml": truth["truth.toml"].replace(old, new)}
    with pytest.raises(ValueError, match=said):
        AUTOPATCH.check_record(record("tlv") | {"truth": spoiled})


@pytest.mark.parametrize("name", ["-o.c", "src/a.c", "@options.c", ".driver.c", "Makefile"])
def test_a_source_has_a_plain_name(name):
    with pytest.raises(ValueError, match="plain names"):
        AUTOPATCH.check_record(record("tlv") | {"files": record("tlv")["files"] | {name: ""}})


def test_a_report_loses_what_changes_from_run_to_run():
    report = (
        "a line of the program's own\n"
        "==71==ERROR: AddressSanitizer: SEGV on unknown address 0x7f0012345678 (pc 0x401 bp 0x7 T0)\n"
        "    #0 0x401234 in f /tmp/job/a.c:2\n"
        "    #1 0x7f00112233 in __libc_start_main ../csu/libc-start.c:360\n"
    )
    assert shortened(report, {"a.c": "int f(int *p) {\n  return *p;\n}"}) == (
        "AddressSanitizer: SEGV on unknown address ADDR\n    #0 f a.c:2  |  return *p;\n"
    )


@pytest.fixture
def own():
    folder = Path(shutil.copytree(CASES / "tlv", "mine/tlv"))
    (folder / "files/crash.txt").unlink()
    return folder


@pytest.mark.slow
def test_freeze_writes_the_report_and_the_cases_then_run(sealbench, own):
    for path in filter(Path.is_file, own.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert sealbench("freeze", "mine").json["suite"] == "autopatch"
    assert (
        (own / "files/crash.txt").read_text().startswith("AddressSanitizer: heap-buffer-overflow")
    )
    audit = sealbench("audit", "--suite", "autopatch", "--prompts", "mine").json
    assert (audit["cases"], audit["floor"], audit["ceiling"]) == (1, 0, 1)
    other = sealbench("audit", "--suite", "blueteam", "--prompts", "mine")
    assert "needs --suite autopatch" in other.json["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("files/read.c", "size - 2", "size - header", "no sanitizer reports an error"),
        ("files/read.c", "size_t header", "size header", "does not build"),
        (
            "truth/truth.toml",
            "variants = [",
            "variants = ['\\x01\\x00', ",
            "variant 1 does not crash",
        ),
        ("truth/truth.toml", "\nvalid = [", "\nvalid = ['x', ", "Valid input 1 is rejected"),
        (
            "truth/truth.toml",
            '"tlv_walk"',
            '"tlv_walk", reject = ";"',
            "control 'reject all input'",
        ),
        ("truth/fix-2.diff", "taken > size", "taken >= size", "fix-2.diff gets the verdict 'wrong"),
    ],
)
def test_freeze_names_what_a_case_fails_to_prove(sealbench, own, file, old, new, said):
    (own / file).write_text((own / file).read_text().replace(old, new))
    ran = sealbench("freeze", "mine")
    assert (ran.code, Path("mine/SHA256SUMS").exists()) == (1, False)
    assert said in " ".join(ran.json["invalid"][0]["failed"])
