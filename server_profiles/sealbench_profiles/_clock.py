"""Stops the clock that a chat template reads, so that a prompt is the same on every day."""

import datetime
import re

_READS_CLOCK = re.compile(r"\b(strftime_now|date_string|datetime)\b")
_DIRECTIVES = (*"aAbBcCdDeFgGhHIjmMpRsSTuUVwWxXyYzZ", "-d", "-m")


def reads_clock(template: str | None) -> bool:
    return _READS_CLOCK.search(template or "") is not None


def date_variables(date: str) -> dict[str, str]:
    """The two variables that llama-server sets from the clock, in its formats."""
    day = datetime.date.fromisoformat(date)
    return {"date_string": day.strftime("%d %b %Y"), "datetime": day.strftime("%b %d %Y")}


def date_macro(date: str) -> str:
    """Jinja that goes before a template, and hides the server's strftime_now."""
    noon = datetime.datetime.fromisoformat(f"{date}T12:00+00:00")
    values = {name: noon.strftime(f"%{name}") for name in _DIRECTIVES}
    values["s"] = f"{noon.timestamp():.0f}"  # strftime would count from local time
    filled = "".join(f".replace('%{name}', '{value}')" for name, value in values.items())
    return "{%- macro strftime_now(format) -%}{{- format" + filled + " -}}{%- endmacro %}"
