"""What desktops, Git, editors and downloads do to a bundle on its way."""

import codecs
import gzip
import hashlib
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealbench_bundles import BundleError, seal
from sealbench_bundles._desktop import LINE_ENDINGS, harmless_change
from tests.support import bags

FILES = {"stats.json": b'{\n"score": 1\n}', "upstream/rows.csv": b"a\r\nb\r\n"}
ARCHIVE, ID = seal("run", FILES, {})
LITTER = [
    ".DS_Store",
    "data/.DS_Store",
    "data/._stats.json",
    "data/Icon\r",
    "data/Thumbs.db",
    "Desktop.ini",
    "data/stats.json:Zone.Identifier",
    "bagit.txt\uf03aZone.Identifier",
    "data/upstream/.directory",
]


@pytest.fixture
def bag():
    Path("run.zip").write_bytes(ARCHIVE)
    return bags.unpack("run.zip", "unpacked")


def zip_again(bag, rename=lambda name: f"run/{name}", more=()):
    with zipfile.ZipFile("again.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in bag.rglob("*"):
            name = rename(f"{path.relative_to(bag)}{'/' * path.is_dir()}")
            archive.writestr(name, b"" if path.is_dir() else path.read_bytes())
        for name in more:
            archive.writestr(name, b"")
    return "again.zip"


def reasons(ran):
    assert (ran.code, ran.json["status"]) == (1, "failed")
    return {problem["path"]: problem["reason"] for problem in ran.json["problems"]}


def test_f26_desktop_files_are_listed_and_never_read(bag, sealbench):
    for name in LITTER:
        (bag / name).write_bytes(b"litter")
    again = Path(zip_again(bag, more=["__MACOSX/", "__MACOSX/run/data/._stats.json"]))
    # With this checksum wrong, reading any of the litter would fail.
    crc = zipfile.ZipFile(again).getinfo("run/.DS_Store").CRC.to_bytes(4, "little")
    again.write_bytes(again.read_bytes().replace(crc, bytes(4)))
    for bundle, beside in ((bag, []), (again, ["../__MACOSX/run/data/._stats.json"])):
        ran = sealbench("verify", bundle, "--expect", ID)
        assert (ran.code, ran.json["desktop_files"]) == (0, sorted(LITTER + beside))
        assert bags.payload(bundle) == FILES
    assert "unsealed and not read: '.DS_Store'" in sealbench("verify", bag, as_json=False).stdout


@pytest.mark.parametrize(
    "name",
    ["__MACOSX/run/x.json", "run/.DS_Store/x", "run/.DS_Store.sh", "../.DS_Store", "c:/._x"],
)
def test_f26_any_other_file_fails(bag, sealbench, name):
    assert len(reasons(sealbench("verify", zip_again(bag, more=[name])))) == 1


@pytest.mark.parametrize(
    "rename",
    [
        lambda name: f"Downloads/run (1)/résumé/{name}",
        lambda name: f"./{name}",
        lambda name: f"run/{name}".replace("/", "\\"),
    ],
    ids=["nested", "tar", "powershell"],
)
def test_other_zip_tools_keep_the_id(bag, sealbench, rename):
    assert sealbench("verify", zip_again(bag, rename), "--expect", ID).code == 0


def test_the_folder_around_the_bag_serves_too(bag, sealbench):
    (bag.parent / "__MACOSX").mkdir()
    (bag.parent / ".DS_Store").touch()
    assert sealbench("verify", bag.parent, "--expect", ID).code == 0
    assert "Name 'run.zip'" in sealbench("verify", ".").json["error"]


def test_f27_line_endings_fail_and_are_named(bag, sealbench):
    names = ["data/stats.json", *(path.name for path in bag.glob("*.txt"))]
    for name in names:
        (bag / name).write_bytes((bag / name).read_bytes().replace(b"\n", b"\r\n"))
    (bag / "data/upstream/rows.csv").write_bytes(b"a\nb\n")
    ran = sealbench("verify", bag)
    assert reasons(ran) == dict.fromkeys(
        [*names, "data/upstream/rows.csv"], "changed: only line endings differ"
    )
    assert "share the ZIP itself" in ran.stderr
    assert not re.search("seal (it )?(again|anew)|reseal", ran.stderr)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("tagmanifest-sha256.txt", lambda data: data.replace(b"\n", b"\r\n"), LINE_ENDINGS),
        ("manifest-sha256.txt", lambda data: codecs.BOM_UTF8 + data, "byte order mark was added"),
        ("data/stats.json", lambda data: data + b"\n", LINE_ENDINGS),
        ("data/stats.json", lambda data: data.replace(b"1\n", b"2\r\n"), "changed"),
    ],
)
def test_what_an_editor_does_to_one_file(bag, sealbench, name, change, reason):
    (bag / name).write_bytes(change((bag / name).read_bytes()))
    ((path, found),) = reasons(sealbench("verify", bag)).items()
    assert (path, found.endswith(reason)) == (name, True)


@given(st.text("a\n", min_size=1), st.integers(1, 5))
def test_line_endings_are_told_wherever_a_chunk_ends(text, size):
    sealed, saved = text.encode() + b"\n", text.replace("\n", "\r\n").encode() + b"\r\n"
    chunks = [saved[start : start + size] for start in range(0, len(saved), size)]
    assert harmless_change(chunks, hashlib.sha256(sealed).hexdigest()) == LINE_ENDINGS
    assert harmless_change([*chunks, b"b"], hashlib.sha256(sealed).hexdigest()) is None


def test_a_change_of_letter_case_is_named(bag, sealbench):
    (bag / "data/stats.json").rename(bag / "data/STATS.JSON")
    assert reasons(sealbench("verify", bag)) == {
        "data/stats.json": "renamed: only the letter case differs"
    }


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "web page"),
        (gzip.compress(ARCHIVE, mtime=0), "gzip"),
        (ARCHIVE[:500], "cut short"),
    ],
    ids=["lfs", "page", "gzip", "cut"],
)
def test_a_download_that_is_something_else(sealbench, data, words):
    Path("run.zip").write_bytes(data)
    ran = sealbench("verify", "run.zip")
    assert (ran.code, words in ran.json["error"]) == (2, True)


def test_a_zip_inside_a_zip(bag, sealbench):
    shutil.make_archive("artifact", "zip", ".", "run.zip")
    assert "Unzip it once, and name 'run.zip'" in sealbench("verify", "artifact.zip").json["error"]


def test_an_empty_expected_id_matches_nothing(bag, sealbench):
    assert sealbench("verify", bag, "--expect", "").code == 1


def test_a_seal_of_a_later_kind_says_to_upgrade(bag, sealbench):
    tags = bag / "tagmanifest-sha256.txt"
    old = hashlib.sha256((bag / "bagit.txt").read_bytes()).hexdigest()
    (bag / "bagit.txt").write_bytes(later := b"BagIt-Version: 2.0\n")
    tags.write_text(tags.read_text().replace(old, hashlib.sha256(later).hexdigest()))
    assert "upgrade" in sealbench("verify", bag).json["error"]
    tags.rename(bag / "tagmanifest-sha512.txt")
    assert "upgrade" in sealbench("verify", bag).json["error"]


@pytest.mark.parametrize(
    "paths", [["a:b"], ["aux.json"], ["x./y"], ["../x"], ["a b"], ["A/x", "a/y"], ["é"], ["x\n"]]
)
def test_f28_only_names_that_every_system_can_unpack_are_sealed(paths):
    with pytest.raises(BundleError, match="cannot be sealed"):
        seal("run", dict.fromkeys(paths, b""), {})


@pytest.mark.slow
def test_f28_a_label_stays_exact_inside_files_with_portable_names(endpoint, prompts, sealbench):
    label = 'lab/Tiny:9b <"q4"> aux.'
    ran = sealbench("run", "--endpoint", endpoint.url, "--model", label, "--prompts", prompts(1))
    bags.unpack(ran.json["bundle"], "runs/unpacked")
    paths = [str(path) for path in Path("runs").rglob("*")]
    assert not [path for path in paths if re.search(r'[<>:"|?*\\]|[. ](/|$)', path)]
    assert len({path.lower() for path in paths}) == len(paths)
    assert bags.read(ran.json["bundle"], "provenance.json")["model"]["label"] == label
    assert bags.read(ran.json["bundle"], "upstream/responses.json")[0]["model"] == label
