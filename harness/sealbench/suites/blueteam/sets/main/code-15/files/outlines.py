"""The headings of a page, and lists of pages in a layout of the reader's choice."""

import re
from string import Formatter

HEADING = re.compile(r"^(#{1,6}) (.*)$", re.MULTILINE)
COLUMNS = ("id", "title", "space")


class Outlines:
    def __init__(self):
        self._known = {}

    def of(self, page, rendered):
        key = (page["id"], rendered)
        if key not in self._known:
            if len(self._known) > 500:
                self._known.clear()
            self._known[key] = tuple((len(marks), title) for marks, title in HEADING.findall(rendered))
        return self._known[key]


def layout(pattern):
    """As in "{title} ({space})"."""
    pieces = []
    for literal, name, _, _ in Formatter().parse(pattern):
        pieces.append(literal.replace("{", "{{").replace("}", "}}"))
        if name is not None:
            pieces.append("{0[%s]}" % COLUMNS[COLUMNS.index(name)])
    return "".join(pieces)
