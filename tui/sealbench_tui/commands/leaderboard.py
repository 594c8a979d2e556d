"""leaderboard."""

from sealbench_tui.commands.analysis import Bundles, SharedOnly
from sealbench_tui.output import AsJson, ExitCode, print_json


def leaderboard(bundles: Bundles, shared: SharedOnly = False, as_json: AsJson = False) -> int:
    """Rank the models in a study or any set of bundles, and say which to use."""
    from sealbench import api
    from sealbench_tui.progress import EventPrinter
    from sealbench_tui.views.leaderboard import show_leaderboard

    with EventPrinter() as events:
        board = api.leaderboard(*bundles, shared=shared, on_event=events)
    if as_json:
        print_json({"status": "ranked", **board.as_json()})
    else:
        show_leaderboard(board)
    return ExitCode.DONE
