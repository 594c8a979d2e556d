"""What the check has found so far. It is kept on disk, so that a stopped check goes on."""

from pydantic import BaseModel, ValidationError

FULL, REPLAY = "full GPU", "replay"
LEGEND = (
    "MiB are estimated / logged by the server / counted by the driver. Reads and Writes are "
    "tokens a second, over all slots. The weights are random."
)
REPLAY_LEGEND = (
    "Missed tokens are those of replies written as above and read on the CPU / those between two "
    "readings on the CPU. Shortfall is the worst token's, in logits / its limit."
)


class Result(BaseModel):
    profile: str
    step: str
    figures: dict[str, str] = {}
    faults: list[str] = []
    unchecked: str | None = None  # why this machine could not take the step

    def expect(self, holds, fault):
        if not holds:
            self.faults.append(fault)

    @property
    def verdict(self):
        return "FAILED" if self.faults else "unchecked" if self.unchecked else "passed"

    @property
    def notes(self):
        return [*self.faults, *filter(None, [self.unchecked])]


class Report(BaseModel):
    conditions: dict[str, str]  # under others, earlier results do not count
    steps: list[tuple[str, str]]
    results: list[Result] = []

    @property
    def remaining(self):
        return self.steps[len(self.results) :]

    def resumed(self, folder):
        """The unfinished report in `folder`, if it is of this same check. Otherwise this one."""
        try:
            earlier = Report.model_validate_json((folder / "report.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return self
        same = (earlier.conditions, earlier.steps) == (self.conditions, self.steps)
        return earlier if same and earlier.remaining else self

    def save(self, folder):
        (folder / "report.md").write_text(self.markdown(), encoding="utf-8")
        (partial := folder / "report.partial").write_text(self.model_dump_json(), encoding="utf-8")
        partial.replace(folder / "report.json")

    def markdown(self):
        verdicts = [result.verdict for result in self.results]
        summary = f"Steps: {verdicts.count('passed')} passed, "
        summary += f"{verdicts.count('FAILED')} failed and {verdicts.count('unchecked')} "
        summary += "could not be checked here."
        if self.remaining:
            summary += f" {len(self.remaining)} are still to run."
        parts = [
            "# sealbench GPU check",
            summary,
            "\n".join(f"- {name}: {value}" for name, value in self.conditions.items()),
            _table([result for result in self.results if result.step not in (FULL, REPLAY)]),
            LEGEND,
            _table([result for result in self.results if result.step == FULL]),
            replays := _table([result for result in self.results if result.step == REPLAY]),
            replays and REPLAY_LEGEND,
            "\n".join(f"- {r.profile}, {r.step}: {note}" for r in self.results for note in r.notes),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


def _table(results):
    columns = list(dict.fromkeys(name for result in results for name in result.figures))
    rows = [["Profile", "Step", *columns, "Result"], ["---"] * (len(columns) + 3)]
    rows += [
        [r.profile, r.step, *(r.figures.get(name, "") for name in columns), r.verdict]
        for r in results
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if results else ""
