"""profiles and suites."""

from dataclasses import asdict

from sealbench_tui.output import FAILED, QUIET, AsJson, ExitCode, print_json, say


def profiles(as_json: AsJson = False) -> int:
    """List the built-in profiles and your own, and whether each fits this machine."""
    from sealbench.catalog import list_profiles

    listings = list_profiles()
    if as_json:
        print_json({"profiles": [asdict(listing) for listing in listings]})
        return ExitCode.DONE
    for listing in listings:
        say((f"{listing.name:<19} ", "bold"), listing.description)
        verdict = {True: "fits: ", False: "cannot run: ", None: ""}[listing.fits]
        unchecked = (
            "" if listing.pinned or listing.at_hand else "; unchecked, pins at first download"
        )
        style = FAILED if listing.fits is False else QUIET
        say((f"{'':<20}{verdict}{listing.detail}{unchecked}", style))
    return ExitCode.DONE


def suites(as_json: AsJson = False) -> int:
    """List the benchmarks."""
    from sealbench.suites import SUITES

    if as_json:
        listed = [{"name": s.name, "description": s.description} for s in SUITES.values()]
        print_json({"suites": listed})
    else:
        for suite in SUITES.values():
            say((f"{suite.name:<19} ", "bold"), suite.description)
    return ExitCode.DONE
