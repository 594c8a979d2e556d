"""{{page:12}} in a body stands for that page's body."""

import re

from access import Denied

EMBED = re.compile(r"\{\{page:([0-9]{1,9})\}\}")
MAX_EMBEDS = 20


def expand(page, fetch):
    """Plain text. A page is embedded once at most, which also ends cycles."""
    seen = {page["id"]}

    def replace(match):
        page_id = int(match[1])
        if page_id in seen or len(seen) > MAX_EMBEDS:
            return "[not shown]"
        seen.add(page_id)
        try:
            return EMBED.sub(replace, fetch(page_id)["body"])
        except Denied:
            return "[not shown]"

    return EMBED.sub(replace, page["body"])
