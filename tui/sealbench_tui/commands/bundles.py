"""verify and reproduce."""

from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sealbench.base.errors import InputError
from sealbench_tui.commands import options as o
from sealbench_tui.commands import signing
from sealbench_tui.output import (
    PASSED,
    AsJson,
    ExitCode,
    print_json,
    say,
    say_field,
    show,
)

if TYPE_CHECKING:
    from sealbench.records.events import OnEvent
    from sealbench.records.replay import Replay
    from sealbench.run.config import RunConfig

NO_REPORT = "the cache cannot be written; name a place with --report"
REPRODUCTION_CODES = {
    "reproduced": ExitCode.DONE,
    "failed": ExitCode.CHECK_FAILED,
    "inconclusive": ExitCode.INCONCLUSIVE,
}
AFTER_REPLAY = {
    "consistent": "reproduced",
    "inconsistent": "failed",
    "inconclusive": "inconclusive",
}

Bundles = Annotated[list[Path], Argument(metavar="BUNDLE...", help="ZIPs, or unpacked folders.")]
SharedOnly = Annotated[
    bool, Option("--shared", help="Where their cases differ, use those that they share.")
]
BundlePath = Annotated[Path, Argument(metavar="BUNDLE", help="The ZIP, or its unpacked folder.")]
Expect = Annotated[str | None, Option(metavar="ID", help="Fail unless the bundle has this ID.")]


def verify(
    bundle: BundlePath,
    expect: Expect = None,
    allowed_signers: signing.AllowedSigners = None,
    signature: signing.Signature = None,
    as_json: AsJson = False,
) -> int:
    """Check that a bundle's bytes are those that were sealed. Executes nothing."""
    checked = signing.check(bundle, expect, allowed_signers, signature)
    if as_json:
        fields = {"status": "verified", "bundle_id": checked.id, "files": checked.files}
        print_json(fields | checked.as_json())
    else:
        say(("The seal holds: ", PASSED), f"{checked.files} files are unchanged.")
        say_field("ID", checked.id)
        checked.show()
        say("That says nothing of the scores; `sealbench reproduce` checks those.")
    return ExitCode.DONE


@o.configured_by(
    *(o.SERVED, o.KEY_VARIABLE, o.OTHER_MODELS, o.OWN_SUITES, o.OUT),
    {"model": o.option(str, o.MODEL, "LABEL", "If your endpoint knows it by another name.")},
)
def reproduce(
    bundle: BundlePath,
    expect: Expect = None,
    allowed_signers: signing.AllowedSigners = None,
    signature: signing.Signature = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="For the fresh report. Default: in the cache.")
    ] = None,
    replay: Annotated[
        bool, Option("--replay", help="Also check that the replies came from the model.")
    ] = False,
    sample: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Replay so many cases, drawn here. Default: all."),
    ] = None,
    regenerate: Annotated[
        bool, Option("--regenerate", help="Also ask the model again, in a new run.")
    ] = False,
    as_json: AsJson = False,
    *,
    config: "RunConfig",
) -> int:
    """Check the seal, then score the raw replies again, offline, and compare each case."""
    from sealbench import api
    from sealbench.base.storage import plain
    from sealbench.bundle.collection import parts_of
    from sealbench.report import REPRODUCED, render_result
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.reproduction import regeneration_lines, reproduction_lines
    from sealbench_tui.views.summary import EXIT_CODES

    if replay and regenerate:
        raise InputError("Name one of --replay and --regenerate.")
    if config != api.RunConfig(suite=config.suite) and not (replay or regenerate):
        raise InputError("A model is only for --replay or --regenerate, and --out for the latter.")
    if sample and not replay:
        raise InputError("--sample goes with --replay.")
    config = config.load_suites()
    checked = signing.check(bundle, expect, allowed_signers, signature)
    expect = checked.id  # what is scored is what was signed, even if the file is swapped

    def replayed(status: str, events: "OnEvent") -> "Replay | None":
        if not replay or status == "failed":
            return None
        return api.replay(bundle, sample=sample, expect=expect, config=config, on_event=events)

    if parts := parts_of(bundle, expect):
        if regenerate:
            raise InputError(f"--regenerate takes one suite, as in {next(iter(parts.values()))}.")
        return _reproduce_suites(bundle, parts, checked, report, as_json, replayed)
    with EventPrinter() as events:
        result, again = api.reproduce(bundle, expect=expect, on_event=events), None
        if regenerate and result.status != "failed":
            again = api.regenerate(bundle, config=config, on_event=events)
        result = result.after(found := replayed(result.status, events))
    page = render_result(result.result, "html", result.bundle_id, REPRODUCED[result.status], found)
    report = _write_report(bundle, result.bundle_id, report, page)

    verdict = _verdict(result.status, found)
    code, fields = REPRODUCTION_CODES[verdict["status"]], result.as_json() | verdict
    fields["report"] = report
    if again:
        fields["regenerated"] = {**vars(again), "outcome": again.outcome.as_json()}
        if again.outcome.bundle is None:
            code, fields["status"] = (
                EXIT_CODES[again.outcome.summary.status],
                again.outcome.summary.status,
            )
        elif again.differing_cases:
            code, fields["status"] = ExitCode.INCONCLUSIVE, "inconclusive"
    if as_json:
        print_json(plain(fields) | checked.as_json())
    else:
        show(reproduction_lines(result))
        checked.show()
        say_field("Report", str(report or NO_REPORT))
        if again:
            show(regeneration_lines(again))
        _show_replay(found)
    return code


def _worst(statuses: Container[str]) -> str:
    return next(worst for worst in ("failed", "inconclusive", "reproduced") if worst in statuses)


def _verdict(status: str, replay: "Replay | None") -> dict[str, Any]:
    """Give the command's status, which is the worse of the two checks', with replay's fields."""
    if replay is None:
        return {"status": status}
    worst = _worst({status, AFTER_REPLAY[replay.status]})
    return {"status": worst, "replay": replay.model_dump(mode="json")}


def _show_replay(replay: "Replay | None") -> None:
    from sealbench_tui.views.replay import replay_lines

    if replay:
        say()
        show(replay_lines(replay))


def _reproduce_suites(
    bundle: Path,
    parts: dict[str, Path],
    checked: signing.Checked,
    report: Path | None,
    as_json: bool,
    replayed: Callable[[str, "OnEvent"], "Replay | None"],
) -> int:
    from sealbench import api
    from sealbench.leaderboard.render import render_leaderboard
    from sealbench.report import REPRODUCED, render_suites
    from sealbench.study.checking import check_study
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.reproduction import TITLES, suites_lines
    from sealbench_tui.views.study import study_check_lines

    bundle_id, results = checked.id, {}
    with EventPrinter() as events:
        for suite, part in parts.items():
            results[suite] = api.reproduce(part, expect=bundle_id, on_event=events)
        study = check_study(bundle, bundle_id, results)
        status = _worst(
            [*(each.status for each in results.values()), study.status if study else ""]
        )
        found = replayed(status, events)
    results = {suite: result.after(found) for suite, result in results.items()}
    verdict = _verdict(status, found)
    if study:
        page = render_leaderboard(study.leaderboard, "html", REPRODUCED[status], found)
    else:
        fresh = [result.result for result in results.values()]
        page = render_suites(fresh, "html", bundle_id, REPRODUCED[status], found)
    report = _write_report(bundle, bundle_id, report, page)
    if as_json:
        fields = {**verdict, "bundle_id": bundle_id, "report": report and str(report)}
        fields["suites"] = {suite: result.as_json() for suite, result in results.items()}
        print_json(fields | (study.as_json() if study else {}) | checked.as_json())
    else:
        show(study_check_lines(study, results) if study else suites_lines(results.values()))
        say(f"All {len(results)} {'results' if study else 'suites'}. ", TITLES[status])
        checked.show()
        say_field("Report", str(report or NO_REPORT))
        _show_replay(found)
    return REPRODUCTION_CODES[verdict["status"]]


def _write_report(
    bundle: Path, bundle_id: str, report: Path | None, page: Iterable[bytes]
) -> Path | None:
    from platformdirs import user_cache_path

    from sealbench.bundle.write import write_beside

    path = report or user_cache_path("sealbench") / "reports" / f"{bundle_id[7:23]}.html"
    try:
        write_beside([bundle], path, page)
    except OSError:
        if report:
            raise
        return None  # a cache that is full or read-only must not cost the verdict
    return path
