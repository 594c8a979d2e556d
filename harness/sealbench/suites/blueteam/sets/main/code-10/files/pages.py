from html import escape
from string import Template

ENTRY = Template('<li><a href="/p/$name/$version">$name $version</a>$detail</li>')
DETAIL = Template(" <span title='$summary'>$short</span><ul>$needs</ul>")


def page(tree):
    return f"<ul>{entry(tree)}</ul>"


def entry(node):
    detail = ""
    if "summary" in node:
        detail = DETAIL.substitute(
            summary=escape(node["summary"]),
            short=escape(node["summary"])[:60],
            needs="".join(map(entry, node["needs"])),
        )
    return ENTRY.substitute(node, detail=detail)
