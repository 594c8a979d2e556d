"""run, resume, study and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from sealbench_tui.commands import options as o
from sealbench_tui.commands.ci import FailUnder, JUnit, finish_run
from sealbench_tui.output import AsJson

if TYPE_CHECKING:
    from sealbench.run.config import RunConfig


@o.configured_by(
    *(o.SERVED, o.ENDPOINT, o.PORT, o.OTHER_MODELS, o.SUITES, o.SUITE_SETUP, o.WHICH_CASES),
    *(o.HOW_MANY, o.POLICY, o.LIMITS, o.CLUSTER, o.REQUEST_SETTINGS, o.OUT, o.SIGN),
)
def run(
    fail_under: FailUnder = None,
    junit: JUnit = None,
    as_json: AsJson = False,
    *,
    config: "RunConfig",
) -> int:
    """Take a model through the four gates, and seal the result."""
    from sealbench import api
    from sealbench_tui.progress import EventPrinter

    with EventPrinter() as events:
        result = api.run(config=config, on_event=events)
    return finish_run(result, as_json, fail_under, junit)


@o.configured_by(
    o.SERVED,
    {
        "profile": o.option(str, o.MODEL, "NAME|FILE", "New settings for the same model."),
        "gguf": o.option(Path, o.MODEL, "FILE", "Where the same model is now."),
        "endpoint": o.option(str, o.MODEL, "URL", "Where the same server is now."),
    },
    *(o.PORT, o.OTHER_MODELS, o.OWN_SUITES, o.POLICY, o.LIMITS, o.REQUEST_SETTINGS, o.SIGN),
    o.CLUSTER,
)
def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    fail_under: FailUnder = None,
    junit: JUnit = None,
    as_json: AsJson = False,
    *,
    config: "RunConfig",
) -> int:
    """Go on with a run. No finished case is asked again."""
    from sealbench import api
    from sealbench_tui.progress import EventPrinter

    with EventPrinter() as events:
        result = api.resume(folder, config=config, on_event=events)
    return finish_run(result, as_json, fail_under, junit)


@o.configured_by(
    *(o.POLICY, o.LIMITS, o.CLUSTER, o.SIGN),
    {"out": o.option(Path, None, "DIR", "Default: the file's name, in runs/.")},
)
def study(
    file: Annotated[Path, Argument(metavar="FILE", help="Its suites and models, in TOML.")],
    fail_under: FailUnder = None,
    junit: JUnit = None,
    as_json: AsJson = False,
    *,
    config: "RunConfig",
) -> int:
    """Take many models through many suites, into one bundle and one leaderboard.

    The same command goes on after a stop, and asks only what is new in the file.
    """
    from sealbench import api
    from sealbench_tui.progress import StudyPrinter

    with StudyPrinter() as events:
        result = api.study(file, config=config, on_event=events)
    return finish_run(result, as_json, fail_under, junit)


@o.configured_by(o.SUITE, o.SUITE_SETUP, o.REGRADE, o.JUDGES, o.LIMITS, o.CLUSTER, o.SIGN)
def score(
    responses: Annotated[
        Path,
        Argument(metavar="RESPONSES", help="Upstream's responses.json, a bundle or a study's."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Receives the scores and the bundle.")],
    method: Annotated[
        Literal["pristine", "tolerant", "patched", "recovered"],
        Option(help="How kindly replies are read. It sets the result's label."),
    ] = "pristine",
    model: Annotated[str | None, Option(metavar="LABEL", help="Only this model's rows.")] = None,
    fail_under: FailUnder = None,
    junit: JUnit = None,
    as_json: AsJson = False,
    *,
    config: "RunConfig",
) -> int:
    """Score stored replies, and seal the result. No model is asked, except a judge."""
    from sealbench import api
    from sealbench_tui.progress import EventPrinter

    config = config.changed(out=out, method=method, model=model)
    with EventPrinter() as events:
        result = api.score(responses, config=config, on_event=events)
    return finish_run(result, as_json, fail_under, junit)
