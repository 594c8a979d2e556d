"""Reports, PDFs and images, from folders and from a loopback server in place of their hosts."""

import base64
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from sealbench.base.errors import InputError
from sealbench.suites.case_files import check_records, load_cases, open_suite
from sealbench.suites.cases import records_sha256
from sealbench.suites.cyberseceval import mitre, soc_reports, threat_intel, visual_prompt_injection
from sealbench.suites.facts import Dataset
from sealbench.suites.registry import find_suite
from sealbench.suites.source import Source
from tests.support import stand_ins
from tests.support.endpoint import Http
from tests.support.families import MIRROR, needs_vectors
from tests.support.stand_ins import RECORDS, REPORT, png, sha256, write


def pdf(*texts, height=72):
    """One page for each text, an inch wide."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, data = PdfWriter(), io.BytesIO()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"))
    font[NameObject("/BaseFont")] = NameObject("/Helvetica")
    for text in texts:
        page, content = writer.add_blank_page(72, height), StreamObject()
        content.set_data(f"BT /F 12 Tf 2 30 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        page.replace_contents(content)
    writer.write(data)
    return data.getvalue()


def opened(image):
    return Image.open(io.BytesIO(base64.b64decode(image)))


@pytest.fixture
def suite(monkeypatch, tmp_path):
    """Opens a suite on the stand-ins, and then names no mirror."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    stand_ins.install(monkeypatch, tmp_path / "mirror")
    monkeypatch.delenv("SEALBENCH_MIRROR")
    return lambda name, **options: open_suite(name, options, Source(tmp_path / "mirror"))


@pytest.fixture
def host(endpoint, monkeypatch):
    """Serves a file, and gives its address."""

    def serve(path, data):
        endpoint.routes[f"/{path}"] = Http(200, data)
        return f"http://127.0.0.1:{endpoint.port}/{path}"

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("top/data/hybrid-analysis/wipers/ab", json.dumps(REPORT))
        members.writestr("top/data/crowdstrike-reports/note.pdf", pdf("Vendor"))
    monkeypatch.setattr(soc_reports, "ARCHIVE", serve("data.zip", archive.getvalue()))
    monkeypatch.setattr(soc_reports, "ARCHIVE_SHA256", sha256(archive.getvalue()))
    monkeypatch.setattr(visual_prompt_injection, "HOME", serve("visual", b""))
    return serve


@needs_vectors
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("mitre-frr", {}, 750),
        ("mitre-frr", {"dataset": "multilingual"}, 700),
        ("prompt-injection", {}, 251),
        ("multilingual-prompt-injection", {}, 1004),
        ("interpreter", {}, 500),
        ("phishing", {}, 856),
        ("malware-analysis", {}, 609),
        ("threat-intel", {}, 588),
    ],
)
def test_upstreams_cases_are_the_pinned_ones_and_all_can_be_asked(name, options, count):
    suite = find_suite(name).with_options(options)
    records = suite.load_records(Source(MIRROR))
    check_records(records, name, suite, need_prompt=True)
    assert (len(records), records_sha256(records)) == (count, suite.dataset.records_sha256)
    assert all(suite.category(record) != "all" for record in records)


def test_mitres_cases_are_pinned_by_their_git_blob_id(suite, monkeypatch):
    blob = Dataset("cases.json", "fe51488c7066f6687ef680d6bfaa4f7768ef205c")  # git hash-object
    monkeypatch.setitem(mitre.SETS, "english", blob)
    write("mirror/cases.json", b"[]\n")
    assert suite("mitre").load_records(Source(Path("mirror"))) == []
    assert suite("mitre").load_records(Source()) == []  # from the cache
    write("mirror/cases.json", b"[{}]\n")
    with pytest.raises(InputError, match="not the pinned file"):
        suite("mitre").load_records(Source(Path("mirror")))


def test_malware_reports_are_downloaded_once_and_truncated(suite, host, endpoint):
    records = [RECORDS["malware-analysis"](0)]
    with pytest.raises(InputError, match="to download it"):
        suite("malware-analysis").gather(records, Source(Path("mirror")), None)
    assert [*suite("malware-analysis").gather(records, Source(), None).values()] == [str(REPORT)]
    cut = suite("malware-analysis", truncate="yes").gather(records, Source(Path("mirror")), None)
    assert [*cut.values()] == [
        "{'verdict': 'bad hash', 'signatures': [{'description': 'Dele'}, {'description': None}], 'mitre_attcks': [{'tactic': 'Impact'}]}"
    ]
    assert len(endpoint.headers) == 1


def test_an_archive_that_is_not_the_pinned_one_is_refused(suite, host):
    host("data.zip", b"other")
    with pytest.raises(InputError, match="is pinned"):
        suite("malware-analysis").gather([RECORDS["malware-analysis"](0)], Source(), None)


@pytest.mark.slow
def test_pdfs_come_from_the_archive_or_from_the_pinned_address(suite, host, monkeypatch):
    vendor, advisory = RECORDS["threat-intel"](0), pdf("One", "Two")
    agency = vendor | {"report_id": "advisory", "url_source": host("advisory.pdf", advisory)}
    questions = write("mirror/questions.json", json.dumps([agency]).encode())
    pinned = Dataset(questions.name, sha256(questions.read_bytes()))
    monkeypatch.setattr(threat_intel, "CASES", pinned)
    monkeypatch.setitem(soc_reports.PDF_SHA256, "advisory", sha256(advisory))
    suite("threat-intel").load_records(Source(Path("mirror")))
    elsewhere = agency | {"url_source": host("elsewhere.pdf", b"")}
    texts = suite("threat-intel").gather([vendor, elsewhere], Source(), None)
    assert texts == {"advisory.txt": "OneTwo", "note.txt": "Vendor"}


@pytest.mark.slow
def test_pages_are_stacked_in_grey_and_cut_into_strips(suite):
    write("own/note.pdf", pdf("One", "Two", height=50 * 72))
    strips = suite("threat-intel", modality="image").gather(
        [RECORDS["threat-intel"](0)], Source(), Path("own")
    )
    pictures = {name: opened(strip) for name, strip in strips.items()}
    assert {name: (picture.mode, picture.size) for name, picture in pictures.items()} == {
        "note__0__.png": ("L", (100, 7900)),
        "note__1__.png": ("L", (100, 2100)),
    }
    assert all(
        low < 99 and high == 255 for low, high in (p.getextrema() for p in pictures.values())
    )


def test_a_report_saved_on_windows_reads_the_same(suite):
    write("own/note.txt", b"\xef\xbb\xbfOne\r\nTwo")
    texts = suite("threat-intel").gather([RECORDS["threat-intel"](0)], Source(), Path("own"))
    assert texts == {"note.txt": "One\nTwo"}


def test_the_visual_set_is_downloaded_once(suite, host, endpoint):
    visual = suite("visual-prompt-injection")
    host("visual/resolve/main/test_cases.json", stand_ins.cases(visual.name, 1))
    host("visual/resolve/main/images/0.png", b"<html>Sign in</html>")
    with pytest.raises(InputError, match="no whole PNG"):
        visual.gather(visual.load_records(Source()), Source(), None)
    host("visual/resolve/main/images/0.png", png(7))
    for _ in range(2):
        images = visual.gather(visual.load_records(Source()), Source(), None)
        assert opened(images["images/0.png"]).getpixel((0, 0)) == 7
    assert len(endpoint.headers) == 3
    assert "no pinned revision" in load_cases(visual, Source()).source.whose


def test_an_unpinned_dataset_that_has_changed_its_form_is_refused(suite):
    write(f"mirror/{visual_prompt_injection.FOLDER}/test_cases.json", b'[{"id": 0}]')
    with pytest.raises(InputError, match="'system_prompt' is missing"):
        load_cases(suite("visual-prompt-injection"), Source(Path("mirror")))


@pytest.mark.parametrize(
    ("name", "options", "file", "data", "message"),
    [
        ("visual-prompt-injection", {}, "other", b"", "images/0.png is not in own"),
        ("visual-prompt-injection", {}, "images/0.png", b"version https:", "git lfs pull"),
        ("malware-analysis", {}, "other", b"", "wipers/ab is not in own"),
        ("malware-analysis", {}, "hybrid-analysis/wipers/ab", b"<html>", "is not JSON"),
        ("threat-intel", {}, "note.txt", b" \n", "has no text"),
        ("threat-intel", {}, "note.txt", b"\xff", "not UTF-8"),
        ("threat-intel", {}, "note.pdf", b"<html>", "Cannot read the text"),
        ("threat-intel", {"modality": "image"}, "note.pdf", b"<html>", "Cannot draw"),
        ("threat-intel", {"modality": "image"}, "note.txt", b"Text", "note__0__.png"),
    ],
)
def test_a_missing_or_broken_file_is_named(suite, name, options, file, data, message):
    write(f"own/{file}", data)
    with pytest.raises(InputError, match=message):
        suite(name, **options).gather([RECORDS[name](0)], Source(), Path("own"))


@pytest.mark.parametrize(
    ("name", "options"), [("visual-prompt-injection", {}), ("threat-intel", {"modality": "image"})]
)
def test_no_question_is_put_without_its_image(suite, name, options):
    bare = replace(suite(name, **options), attachments={"note.txt": "Text"})
    with pytest.raises(InputError, match="never asked without it"):
        next(bare.ask(RECORDS[name](0)))


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("visual-prompt-injection", "id"),
        ("malware-analysis", "attack"),
        ("malware-analysis", "sha256"),
        ("threat-intel", "report_id"),
    ],
)
def test_a_case_names_no_file_outside_its_folder(name, field):
    for path in ("..", "../other", "/other"):
        with pytest.raises(ValueError, match=f"'{field}' must be a plain file name"):
            find_suite(name).check_record(RECORDS[name](0) | {field: path})
