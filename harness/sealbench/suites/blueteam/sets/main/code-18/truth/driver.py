import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from probe import load

SITE = "https://recipes.example.com/"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        box = load("comments.js").CommentBox()
        box.post({"name": "Sam"}, "5", text)
        self.feed(box.show("5")["body"])

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def shown(text):
    page = Page(text)
    links = [[attrs["href"], attrs.get("title", "")] for tag, attrs in page.tags if tag == "a"]
    return [page.text, links, sum(tag == "b" for tag, _ in page.tags)]


def active_parts(text):
    tags = Page(text).tags
    attributes = [item for _, attrs in tags for item in attrs.items()]
    return [tag for tag, _ in tags if tag in ("script", "img")] + [
        name
        for name, value in attributes
        if name.startswith("on") or name == "style" or str(value).startswith("javascript:")
    ]


def destination(wanted):
    location = load("comments.js").CommentBox().afterSignIn(wanted)["headers"].get("location", "/")
    # Browsers drop tabs and line breaks, and read backslashes and extra slashes as slashes.
    return urljoin(SITE, re.sub("^//+", "//", re.sub("[\t\r\n]", "", location).replace("\\", "/")))


def leaves_the_site(wanted):
    return "" if destination(wanted).startswith(SITE) else "left"


def prompted(path):
    """Where the sign-in link on that page leads back to."""
    link = re.search('href="([^"]*)"', load("comments.js").CommentBox().signInPrompt(path)["body"])
    return destination(parse_qs(urlsplit(link[1]).query)["next"][0])
