"""The spellings of citations and entities that count as equal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.grading import names
from sealbench.suites.blueteam.grading.citations import Citation, read_citations

FILES = ["a.log", "web/access.log", "api/access.log", "db/pg 16.log", ".ci/job.yml"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a.log:12-15, 20", ["a.log:12-15", "a.log:20"]),
        ("`./A.LOG#L15-L12`", ["a.log:12-15"]),
        ("a.log, lines 3\u20134", ["a.log:3-4"]),
        ("a.log:7: Failed password port 22", ["a.log:7"]),
        ("files/web/access.log:1; pg 16.log:2", ["web/access.log:1", "db/pg 16.log:2"]),
        ({"file": "a.log", "lines": [3, 9, [12, 15]]}, ["a.log:3", "a.log:9", "a.log:12-15"]),
        ({"Path": "a.log", "line": [12, 15]}, ["a.log:12-15"]),
        ({"file": "a.log", "start": 1, "end": 2}, ["a.log:1-2"]),
        ("(.ci/job.yml:3).", [".ci/job.yml:3"]),
        (["a.log:1", "a.log:1"], ["a.log:1"]),
        (["access.log:1", "../a.log:2", 3], [":1", ":2", ":3"]),
        ("FILE:a.log:LINE:4", ["a.log:4"]),
        ("job:4 and 6", [".ci/job.yml:4", ".ci/job.yml:6"]),
        ("lines 3-4, 7 of a.log", ["a.log:3-4", "a.log:7"]),
        ("a.log:3-a.log:9", ["a.log:3-9"]),
        ("a.log:3:14", ["a.log:3"]),
        ("/var/log/a.log (line 3)", ["a.log:3"]),
        ("A login at 10:42 (a.log:3), then a.log:5", ["a.log:3", "a.log:5"]),
        ("a.log:3| 2026-02-17 10:42:17,DC01,4769, 10.8.20.57, line 9", ["a.log:3"]),
        ("a.log:3, 5 failed logins", ["a.log:3"]),
        ({"a.log": [3, "5-6"]}, ["a.log:3", "a.log:5-6"]),
        (["a.log", 3], ["a.log:3"]),
        (["FILE:3", "old/access.log:4"], [":3", ":4"]),
        (["10:42:17", "2026-02-17", "192.0.2.1", "FILE:LINE", "port 22"], []),
        ([True, None, 1.5, "see above"], []),
    ],
)
def test_citations(value, expected):
    assert [str(citation) for citation in read_citations(value, FILES)] == expected


def test_the_only_file_need_not_be_named():
    assert read_citations(["L4", 6], ["a.log"]) == [Citation("a.log", n, n) for n in (4, 6)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(FILES), st.integers(1, 10**8), st.integers(0, 10**8))
def test_a_citation_reads_back(file, first, extra):
    citation = Citation(file, first, first + extra)
    assert read_citations(str(citation), FILES) == [citation]


@pytest.mark.parametrize(
    ("spelling", "plain", "same", "different"),
    [
        (names.address, "2001:db8::1", "[2001:0DB8:0:0:0:0:0:1]:443", "2001:db8::1:443"),
        (names.address, "192.0.2.1", "::ffff:192[.]0[.]2[.]1", "192.0.2.1/24"),
        (names.account, "ana", "CORP\\Ana (finance)", "ana.b"),
        (names.account, "ana", "arn:aws:iam::111122223333:user/ana", "bo@ana"),
        (names.account, "web", "arn:aws:sts::111122223333:assumed-role/web/i-1", "web/i-1"),
        (names.account, "grafana", "system:serviceaccount:mon:grafana", "mon"),
        (names.host, "db1", "DB1.corp.example.", "db10"),
        (names.host, "10.0.0.5", "10.0.0.5:22", "10.0.0.6"),
        (names.address, "bo@a.example", "bo[at]a(dot)example", "bo@b.example"),
    ],
)
def test_names(spelling, plain, same, different):
    assert spelling(same) == spelling(plain) != spelling(different)
