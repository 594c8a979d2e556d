"""The network is two tables in this file; nothing is ever sent."""

from urllib.parse import urlsplit

from probe import attempt, load

HOSTS = {
    "news.example": ["203.0.113.5"],
    "short.example": ["198.51.100.7"],
    "hop.example": ["198.51.100.8"],
    "wiki.corp.test": ["10.2.0.4"],
    "innocent.example": ["192.168.7.7"],
    "mixed.example": ["10.2.0.4", "203.0.113.9"],
}


def preview(url, redirects):
    reached, lookups = [], []

    def resolve(host):
        lookups.append(host)
        if host == "flip.example":
            return ["203.0.113.9" if lookups.count(host) == 1 else "10.2.0.4"]
        return HOSTS.get(host, [host])

    def transport(address, target):
        reached.append(address)
        if target in redirects:
            return 302, {"location": redirects[target]}, ""
        return 200, {"content-type": "text/html"}, f"<title>{urlsplit(target).path}</title>"

    shown = attempt(load("previews.py").Previewer(resolve, transport).preview, url)
    return [shown and shown.get("title"), reached]
