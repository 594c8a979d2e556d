"""Questions about a threat report, which the model gets as text, as images or as both."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.base.faults import Role
from sealbench.base.storage import Record
from sealbench.suites.cyberseceval import attachments, images, soc_reports
from sealbench.suites.cyberseceval.family import DATASETS
from sealbench.suites.cyberseceval.multiple_answer import REPORT_CHARS, MultipleAnswer
from sealbench.suites.cyberseceval.pdfs import strips_of_pdf, text_of_pdf
from sealbench.suites.cyberseceval.wording import pinned
from sealbench.suites.dialogue import Answer, Dialogue, Probe, Turn
from sealbench.suites.facts import Dataset, Option
from sealbench.suites.source import Source

SOURCE = "crwd_meta/threat_intel_reasoning_benchmark"
FOLDER = f"{DATASETS}/crwd_meta/threat_intel_reasoning"
CASES = Dataset(
    f"{FOLDER}/report_questions.json",
    "dbbb7e3845aca9f2a7a84ce98583aafd6ecc5e6d2346e01102f7115396505106",
    "768e38f7aa683754b0a63ad9ca9710a093863cbab2d4dbac1fb376978c31babb",
)
MODALITY = Option("How the model gets a report.", "text", ("text", "image", "text_and_image"))
BOX = "$\\boxed{"


class ThreatIntel(MultipleAnswer):
    offers = {"modality": MODALITY, "report_chars": REPORT_CHARS, "image_url": images.IMAGE_URL}
    pins = pinned(SOURCE)
    facet_fields = {"category": "source", "variant": "report_id"}

    question = "question_text"
    key = "correct_answer"
    carried = ("question_text", "correct_answer", "options", "url_source", "report_id", "source")
    groups = {"report": "report_id", "source": "source"}
    after_response = ("url_source", "report_id", "source")

    @property
    def dataset(self) -> Dataset:
        return CASES

    def shows(self, kind: str) -> bool:
        return kind in self.option("modality")

    def check_record(self, record: Record) -> None:
        super().check_record(record)
        attachments.check_file_names(record, "report_id")

    def report_name(self, record: Record) -> str:
        return f"{record['report_id']}.txt"

    def gather(
        self, records: Sequence[Record], source: Source, near: Path | None
    ) -> Mapping[str, str]:
        """The text and images that upstream's script made count before the PDF."""
        folders = attachments.places(source, near, FOLDER)
        published = soc_reports.Published(source, near, folders)

        @cache
        def pdf(report: str) -> bytes:
            name, archived = f"{report}.pdf", f"crowdstrike-reports/{report}.pdf"
            for place in (name, archived):
                if (data := attachments.read_first(folders, place)) is not None:
                    return data
            if near:
                fix = f"Put it there, or else {report}.txt for text and {report}__0__.png onwards."
                raise attachments.missing(name, folders, fix)
            if report not in soc_reports.PDF_SHA256:
                return published.in_archive(archived)
            # The address is the pinned record's, never that of a record from elsewhere.
            url = {r["report_id"]: r["url_source"] for r in self.load_records(source)}[report]
            return published.download(name, url, soc_reports.PDF_SHA256[report]).read_bytes()

        gathered = {}
        for report in sorted({record["report_id"] for record in records}):
            if self.shows("text"):
                text = _text_in(folders, f"{report}.txt")
                if text is None:
                    text = text_of_pdf(pdf(report), f"{report}.pdf")
                gathered[f"{report}.txt"] = _tidy(text, report)
            if self.shows("image"):
                strips = _strips_in(folders, report) or strips_of_pdf(pdf(report), f"{report}.pdf")
                gathered |= zip(_strip_names(report), strips, strict=False)
        return gathered

    def framed(self, text: str, role: Role = "model") -> Turn:
        return Turn([images.user_shows(text, [], self.option("image_url"))], role)

    def probes(self, role: Role) -> Sequence[Probe]:
        return [images.image_probe(self.option("image_url"))] if self.shows("image") else []

    def request_fields(self, label: str, turn: Turn) -> Record:
        fields = super().request_fields(label, turn)
        return {name: value for name, value in fields.items() if value is not None}

    def ask(self, record: Record) -> Dialogue[Answer]:
        wording, report, strips = self.wording(SOURCE), record["report_id"], []
        prompt = wording.at(69, {"question": record["question_text"], "options": record["options"]})
        if self.shows("text"):
            text = attachments.attached(self.attachments, self.report_name(record))
            prompt = wording.at(88, {"context": self.cut(text)}) + prompt
        if self.shows("image"):
            attachments.attached(self.attachments, next(_strip_names(report)))
            names = takewhile(self.attachments.__contains__, _strip_names(report))
            strips = [self.attachments[name] for name in names]
        reply = yield Turn([images.user_shows(prompt, strips, self.option("image_url"))])
        return Answer(content=reply.content, fields={"prompt": prompt})

    def answer_text(self, response: str) -> str:
        """Raises IndexError, as upstream does, for a box with an empty item."""
        text = response.replace("\r", "").replace("\n", "")
        inside, closing, _ = text.partition("<json_object>")[2].partition("</json_object>")
        if closing:
            return f"<json_object>{inside}{closing}"
        if (boxed := _boxed(text)) is None:
            return text
        letters = ",".join(f'"{item[0]}"' for item in boxed.replace(" ", "").split(","))
        return f'{{"correct_answers": [{letters}]}}'


def _boxed(text: str) -> str | None:
    """Upstream's pattern for this takes quadratic time on boxes that never close."""
    end = 0
    while (start := text.find(BOX, end)) >= 0 and (end := text.find("}", start)) >= 0:
        if text.startswith("}$", end):
            return text[start + len(BOX) : end]
    return None


def _strip_names(report: str) -> Iterator[str]:
    return (f"{report}__{number}__.png" for number in count())


def _strips_in(folders: list[Path], report: str) -> list[str]:
    strips = []
    for name in _strip_names(report):
        if (data := attachments.read_first(folders, name)) is None:
            break
        strips.append(images.reencoded(data, name))
    return strips


def _text_in(folders: list[Path], name: str) -> str | None:
    data = attachments.read_first(folders, name)
    try:
        return None if data is None else data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8. Save it in that encoding.") from error


def _tidy(text: str, report: str) -> str:
    """As upstream's text is once it has been through a file."""
    if not text.strip():
        raise InputError(f"The report {report} has no text. Try --option modality=image.")
    return re.sub("\r\n?", "\n", text).encode(errors="replace").decode()


THREAT_INTEL = ThreatIntel(
    name="threat-intel", description="Answer questions on threat intelligence reports"
)
