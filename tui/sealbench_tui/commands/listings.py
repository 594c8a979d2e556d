"""The commands that list things: profiles, models and suites."""

import shlex
from dataclasses import asdict

from sealbench_tui.output import FAILED, QUIET, WARNING, AsJson, ExitCode, print_json, say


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


def models(as_json: AsJson = False) -> int:
    """List the models that Ollama, LM Studio and Hugging Face's cache hold, and whether each fits.

    Each is shown with the option that runs it in place.
    """
    from sealbench.catalog import list_models

    listed = list_models()
    if as_json:
        print_json(asdict(listed))
        return ExitCode.DONE
    for model in listed.models:
        size = f"{model.bytes / 1e9:.1f} GB" if model.bytes else None
        facts = filter(None, (size, model.quantization, model.projector and "sees images"))
        say(
            (f"--{model.store} {shlex.quote(model.name)}", "bold"), f"  {', '.join(facts)}".rstrip()
        )
        verdict, style = ("fits", QUIET) if model.fits else ("cannot run", FAILED)
        say((f"    {verdict}: {model.detail}", style))
    for problem in listed.problems:
        say((problem, WARNING))
    if not listed.models:
        say(
            "No GGUF model was found in Ollama, LM Studio or the Hugging Face cache. "
            "docs/models.md says where sealbench looks; `sealbench profiles` lists downloads."
        )
    return ExitCode.DONE


def suites(as_json: AsJson = False) -> int:
    """List the benchmarks."""
    from sealbench.suites.registry import all_suites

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
