from collections import deque


class Watching:
    """Who follows which page, and what has happened since they last asked."""

    def __init__(self):
        self._watchers = {}
        self._news = {}

    def watch(self, user, page_id):
        self._watchers.setdefault(page_id, set()).add(user)

    def announce(self, page, author):
        for user in self._watchers.get(page["id"], ()):
            news = self._news.setdefault(user, deque(maxlen=100))
            news.append({"page": page, "author": author})

    def collect(self, user, pages):
        by_id = {item["page"]["id"]: item for item in self._news.pop(user, ())}
        return [
            {"title": item["page"]["title"], "start": item["page"]["body"][:80], "by": item["author"]}
            for item in map(by_id.get, (page["id"] for page in pages))
            if item
        ]
