import hashlib
import os
import stat
import subprocess
import warnings
import zipfile
from pathlib import Path

import bagit
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sealbench_bundles import (
    BrokenSeal,
    BundleError,
    NotABundle,
    TooLarge,
    open_bundle,
    portable_name,
    seal,
    seal_to,
)
from tests.support import bags

FILES = {"a.json": b'{"score": 1}\n', "upstream/b.json": b"[]"}
ARCHIVE, ID = seal("run", FILES, {"Bagging-Date": "2026-01-01"})


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "run.zip").write_bytes(ARCHIVE)
    return tmp_path / "run.zip"


@pytest.fixture
def bag(archive, tmp_path):
    return bags.unpack(archive, tmp_path / "unpacked")


def problems(path, expect=None):
    with pytest.raises(BrokenSeal) as caught, open_bundle(path, expect):
        pass
    return {problem.path: problem.reason for problem in caught.value.problems}


def append(archive, entry, data=b"x", **options):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr(entry, data, **options)


def test_the_same_files_seal_to_the_same_bytes(archive):
    assert seal("run", dict(reversed(FILES.items())), {"Bagging-Date": "2026-01-01"}) == (
        ARCHIVE,
        ID,
    )
    with zipfile.ZipFile(archive) as zipped:
        kinds = {(entry.compress_type, entry.date_time) for entry in zipped.infolist()}
    assert kinds == {(zipfile.ZIP_STORED, (1980, 1, 1, 0, 0, 0))}


def test_other_tools_accept_it(bag):
    bagit.Bag(str(bag)).validate()
    for manifest in ("manifest-sha256.txt", "tagmanifest-sha256.txt"):
        subprocess.run(["sha256sum", "--strict", "-c", manifest], cwd=bag, check=True)
    assert (
        "sha256:" + hashlib.sha256((bag / "tagmanifest-sha256.txt").read_bytes()).hexdigest() == ID
    )


def test_a_zip_a_folder_and_a_zip_made_again_read_alike(archive, bag, tmp_path):
    again = tmp_path / "again.zip"
    with zipfile.ZipFile(again, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path in bag.rglob("*"):
            zipped.write(path, path.relative_to(bag))
    assert bags.payload(archive) == bags.payload(bag) == bags.payload(again) == FILES


def test_changed_missing_and_extra_files_are_named(bag):
    (bag / "data/a.json").write_text('{"score": 2}\n')
    (bag / "data/upstream/b.json").unlink()
    (bag / "data/c.json").touch()
    (bag / "notes.txt").touch()
    (bag / "bag-info.txt").write_text("Bagging-Date: 1999-01-01\n")
    assert problems(bag) == {
        "data/a.json": "changed",
        "data/upstream/b.json": "missing",
        "data/c.json": "extra",
        "notes.txt": "extra",
        "bag-info.txt": "changed",
    }


def test_a_byte_changed_inside_the_zip_is_named(archive):
    archive.write_bytes(ARCHIVE.replace(b'"score": 1', b'"score": 2'))
    assert list(problems(archive)) == ["data/a.json"]


def test_a_file_beside_the_bag_is_extra(archive):
    append(archive, "data/a.json")
    assert problems(archive) == {"../data/a.json": "extra"}


def test_a_file_that_changes_after_the_check_is_not_served(bag):
    with open_bundle(bag) as bundle:
        (bag / "data/a.json").write_text("{}")
        with pytest.raises(BrokenSeal, match="changed"):
            bundle.read("a.json")
        with pytest.raises(BrokenSeal, match="changed"):
            list(bundle.lines("a.json"))


def test_an_expected_id(archive):
    with open_bundle(archive, ID.removeprefix("sha256:").upper()) as bundle:
        assert bundle.id == ID
    assert ID in problems(archive, "sha256:" + "0" * 64)["tagmanifest-sha256.txt"]


@pytest.mark.parametrize(
    "name",
    ["run/../../x", "/etc/x", "C:/x", "run//x", "run/data/a.json", "run/DATA/A.json"],
)
def test_unsafe_names(archive, name):
    append(archive, name)
    assert problems(archive)[name].startswith("unsafe")


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("run/data/a:b", {}, "a colon"),
        ("run/data/a\x1b", {}, "a control character"),
        ("run/data/c", {"compress_type": zipfile.ZIP_BZIP2}, "other than deflate"),
    ],
)
def test_an_unsafe_entry_is_refused_for_its_own_reason(archive, name, options, reason):
    append(archive, name, **options)
    assert reason in problems(archive)[name]


def test_an_encrypted_entry_is_refused(archive):
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr("run/data/c", b"x")
        zipped.getinfo("run/data/c").flag_bits |= 1
    assert "encrypted" in problems(archive)["run/data/c"]


def test_a_link_that_replaces_a_checked_file_is_not_followed(bag, tmp_path):
    with open_bundle(bag) as bundle:
        (bag / "data/a.json").symlink_to((bag / "data/a.json").rename(tmp_path / "moved"))
        with pytest.raises(BrokenSeal, match="changed"):
            bundle.read("a.json")


def test_links_and_special_files(archive, bag):
    link = zipfile.ZipInfo("run/data/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    append(archive, link, b"a.json")
    assert "link" in problems(archive)["run/data/link"]
    (bag / "data/link").symlink_to(".")
    os.mkfifo(bag / "data/pipe")  # reading this would hang
    assert set(problems(bag)) == {"data/link", "data/pipe"}


def test_absurd_sizes(archive, bag):
    append(archive, "run/data/bomb", bytes(32 << 20), compress_type=zipfile.ZIP_DEFLATED)
    assert "expand" in problems(archive)["run/data/bomb"]
    os.truncate(bag / "data/a.json", 1 << 40)
    assert "size" in problems(bag)["data/a.json"]


def test_too_many_entries(archive):
    with zipfile.ZipFile(archive, "a") as zipped:
        for number in range(10_000):
            zipped.writestr(str(number), b"")
    assert "at most 10000" in str(problems(archive))


def test_chunks_seal_to_the_same_bytes_as_whole_files(tmp_path):
    chunked = {path: (bytes([byte]) for byte in data) for path, data in FILES.items()}
    with (tmp_path / "run.zip").open("wb") as file:
        assert seal_to(file, "run", chunked, {"Bagging-Date": "2026-01-01"}) == ID
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [ARCHIVE]


def test_the_kept_bundle_seals_again_to_its_own_bytes():
    kept = Path(__file__).parents[1] / "fixtures/format-1.zip"
    with zipfile.ZipFile(kept) as zipped:
        first = zipped.namelist()[0]
        info = dict(line.split(": ") for line in zipped.read(first).decode().splitlines())
    assert seal(first.split("/")[0], bags.payload(kept), info)[0] == kept.read_bytes()


def test_lines_span_chunks_and_have_a_limit(tmp_path):
    lines = [b"a\r\n", b"b" * (3 << 20) + b"\n", b"\n", b"last"]
    with open_bundle(bags.reseal({"x": b"".join(lines)}, tmp_path / "x.zip")) as bundle:
        assert list(bundle.lines("x")) == lines
        with pytest.raises(TooLarge, match="line"):
            list(bundle.lines("x", max_bytes=2 << 20))
        with pytest.raises(TooLarge):
            bundle.read("x", max_bytes=2 << 20)


def test_what_is_no_bundle(tmp_path):
    (tmp_path / "cut.zip").write_bytes(ARCHIVE[:-30])
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for name in ("absent.zip", "cut.zip", "empty.zip", "."):
        with pytest.raises(NotABundle), open_bundle(tmp_path / name):
            pass


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.integers(0, len(ARCHIVE) - 1), st.integers(0, 255), max_size=4))
def test_damage_is_refused_or_harmless(archive, damage):
    archive.write_bytes(bytes(damage.get(at, byte) for at, byte in enumerate(ARCHIVE)))
    try:
        files = bags.payload(archive)
    except BundleError:
        return
    assert files == FILES


@pytest.mark.parametrize(
    ("text", "name"), [("lab/tiny:9b", "lab-tiny-9b"), ("..", "run"), ("CON", "run-CON")]
)
def test_portable_names(text, name):
    assert portable_name(text) == name
