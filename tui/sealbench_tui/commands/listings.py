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
    from sealbench.suites import all_suites

    if as_json:
        listed = [
            {
                "name": suite.name,
                "description": suite.description,
                "roles": list(suite.roles),
                "filters": list(suite.facet_fields),
                "options": {name: asdict(offer) for name, offer in suite.offers.items()},
            }
            for suite in all_suites()
        ]
        print_json({"suites": listed})
        return ExitCode.DONE
    for suite in all_suites():
        judged = " (needs --judge)" if suite.roles else ""
        say((f"{suite.name:<30} ", "bold"), suite.description, (judged, QUIET))
        for name, offer in suite.offers.items():
            values = "|".join(offer.choices) or "N"
            say((f"{'':<31}--option {name}={values}: {offer.help}", QUIET))
    return ExitCode.DONE
