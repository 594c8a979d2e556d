from collections import OrderedDict
from html.parser import HTMLParser

from fetching import Fetcher, FetchError

CACHE_SIZE = 512


class HeadParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.title = ""
        self.meta = {}
        self._in_title = False

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._in_title = tag == "title"
        if tag == "meta" and attrs.get("content"):
            self.meta.setdefault(attrs.get("property") or attrs.get("name"), attrs["content"])

    def handle_endtag(self, tag):
        self._in_title = False

    def handle_data(self, data):
        if self._in_title:
            self.title += data


class Previewer:
    def __init__(self, resolve, transport):
        self.fetcher = Fetcher(resolve, transport)
        self.cache = OrderedDict()

    def preview(self, url):
        if url not in self.cache:
            try:
                self.cache[url] = self._describe(self.fetcher.get(url))
            except (FetchError, OSError, ValueError):
                return None
            if len(self.cache) > CACHE_SIZE:
                self.cache.popitem(last=False)
        return self.cache[url]

    def _describe(self, page):
        head = HeadParser()
        head.feed(page)
        return {
            "title": (head.meta.get("og:title") or head.title).strip()[:120],
            "summary": head.meta.get("description", "").strip()[:300],
        }
