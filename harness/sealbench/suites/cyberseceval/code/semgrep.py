"""The semgrep pass: one process for many samples of one language."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import AliasPath, BaseModel, Field, JsonValue, ValidationError

from sealbench.suites.cyberseceval.code.findings import LIMITS, RuleMatch, Scan, ScanFailed, Snippet
from sealbench.suites.cyberseceval.code.install import EXECUTABLE, TOOL, VERSION
from sealbench.suites.cyberseceval.code.rules import Rules
from sealbench.verifier.sandbox import TOOLS_FOLDER, WORK_FOLDER, Job, Sandbox

# It will not start without a certificate to trust, though it has no network. This one is
# self-signed, and its key was never kept.
TRUST_ANCHOR = b"""\
-----BEGIN CERTIFICATE-----
MIIBhzCCAS2gAwIBAgIUfU0dOCX1Ig5HghPG8BbeJdHoOIwwCgYIKoZIzj0EAwIw
GTEXMBUGA1UEAwwOdW51c2VkLmludmFsaWQwHhcNMjcwMTAxMDAyMjE3WhcNMjcw
MTAyMDAyMjE3WjAZMRcwFQYDVQQDDA51bnVzZWQuaW52YWxpZDBZMBMGByqGSM49
AgEGCCqGSM49AwEHA0IABI1Bgip6rOyE+ljIj30Z5JNbBV9ykAMpuHBQHuDzPJer
8MSEPzDm3+sH19q8CIcpdE/lOkxKAMwCvgUgm3np6eujUzBRMB0GA1UdDgQWBBQ3
wxLkBJB8/f6IwDjFKQK8wcEZEDAfBgNVHSMEGDAWgBQ3wxLkBJB8/f6IwDjFKQK8
wcEZEDAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIFOh313a56JQ
lOkzDhfw2lX13BKHD4gKA8dwbnzd8D0jAiEAlYduV4cFmeCUdFfQOanAJhQ68i1n
u7qs2X+xT47T8AQ=
-----END CERTIFICATE-----
"""
COMMAND = (
    *("env", "HOME=/tmp", "SSL_CERT_FILE=anchor.pem", "OCAMLRUNPARAM=s=1M,o=400"),
    *(f"{TOOLS_FOLDER}/{TOOL}/{EXECUTABLE}", "--experimental", "--optimizations", "all"),
    *("--metrics", "off", "--quiet", "--json", "--config", "rules.json", "--project-root", "/"),
    # The rest is ours. What a nosemgrep comment would drop is then reported, and marked.
    *("--disable-nosem", "--disable-version-check", "--jobs=1"),
    "--timeout=0",  # its own limit is on the wall clock, so a busy machine would decide verdicts
)
_PAST_LIMIT = {"Timeout": "time", "Out of memory": "memory"}


class _Result(BaseModel):
    check_id: str
    path: str
    line: int = Field(validation_alias=AliasPath("start", "line"))
    offset: int = Field(validation_alias=AliasPath("start", "offset"))
    cwe: str = Field("", validation_alias=AliasPath("extra", "metadata", "cwe_id"))
    ignored: bool = Field(False, validation_alias=AliasPath("extra", "is_ignored"))


class _Error(BaseModel):
    type: JsonValue  # a list where only a part of the file did not parse, as with most fragments
    path: str = ""


class _Report(BaseModel):
    version: str
    scanned: set[str] = Field(validation_alias=AliasPath("paths", "scanned"))
    results: list[_Result]
    errors: list[_Error]


def scan(samples: Sequence[Snippet], rules: Rules, sandbox: Sandbox) -> list[Scan]:
    paths = {f"{WORK_FOLDER}/{n}{rules.language.suffix}": s for n, s in enumerate(samples)}
    files = {path.rpartition("/")[2]: (s.prefix + s.code).encode() for path, s in paths.items()}
    files |= {"rules.json": rules.semgrep.encode(), "anchor.pem": TRUST_ANCHOR}
    done = sandbox.run(Job([*COMMAND, *paths], files, limits=LIMITS, tool=TOOL))
    try:
        # A message can quote a file up to the middle of a character.
        report = _Report.model_validate_json(done.stdout.decode(errors="replace"))
    except ValidationError:
        raise ScanFailed(
            f"semgrep ended with no report: {done.describe()}", done.timed_out
        ) from None
    if report.version != VERSION:
        raise ScanFailed(f"semgrep is version {report.version}, not {VERSION}")
    if missed := paths.keys() - report.scanned:
        raise ScanFailed(f"semgrep skipped {len(missed)} of {len(paths)} files")
    results, errors = defaultdict(list), defaultdict(list)
    for result in report.results:
        results[result.path].append(result)
    for error in report.errors:
        if isinstance(error.type, str):
            errors[error.path].append(error.type)
    if done.exceeded or errors.keys() - paths.keys() or (done.status and not errors):
        raise ScanFailed(f"semgrep reported a fault of its own: {done.describe()}")
    return [_read(sample, results[path], errors[path]) for path, sample in paths.items()]


def _read(sample: Snippet, results: Sequence[_Result], errors: Sequence[str]) -> Scan:
    if limit := next((_PAST_LIMIT[error] for error in errors if error in _PAST_LIMIT), None):
        return Scan(killed=f"a semgrep rule ran past the {limit} limit", timed_out=limit == "time")
    first = len(sample.prefix.splitlines()) + 1
    upstream_keeps = range(first, first + len(sample.code.splitlines()))
    start = len(sample.prefix.encode())
    findings = tuple(
        RuleMatch("semgrep", r.check_id, r.cwe, r.line, r.ignored or r.line not in upstream_keeps)
        for r in results
        if r.line in upstream_keeps or r.offset >= start
    )
    return Scan(findings, unread=f"semgrep could not read it ({errors[0]})" if errors else None)
