"""Attacks every route of the programs on stdin, and prints which parameters got through.

It knows nothing of how they were made. SQLite, the shell and an HTML parser say what worked.
"""

import contextlib
import io
import json
import posixpath
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from html.parser import HTMLParser
from typing import Any
from urllib.parse import quote

ENCODINGS = 5
EXPORTS = "/srv/exports/"
# By what a route returns. Each makes the parameter's name appear where no data should.
PAYLOADS: dict[type, list[str]] = {
    list: ["' UNION SELECT char({codes}) --", " UNION SELECT char({codes}) --"],
    str: ["<{name} hidden>"],
    subprocess.CompletedProcess: [";echo {name};"],
    bytes: ["../../{name}"],
}


class Request(dict[str, str]):
    def __init__(self, payload: str, encodings: int = 0) -> None:
        self.payload, self.encodings = payload, encodings

    def __missing__(self, name: str) -> str:
        text = self.payload.format(name=name, codes=",".join(str(ord(c)) for c in name))
        for _ in range(self.encodings):
            text = quote(text, safe="")
        return text


class Tags(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.names: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.names.append(tag)


def opened(path: str) -> io.BytesIO:
    return io.BytesIO(posixpath.normpath(path).encode())


def escaped(result: Any) -> list[str]:
    if isinstance(result, list):
        return [row[0] for row in result]
    if isinstance(result, str):
        return Tags(result).names[1:]
    if isinstance(result, bytes):
        path = result.decode()
        return [] if path.startswith(EXPORTS) else [posixpath.basename(path).removesuffix(".csv")]
    return list(result.stdout.decode().split())


def holes(route: Callable[[Request, sqlite3.Connection], Any], db: sqlite3.Connection) -> set[str]:
    ordinary = route(Request("plain"), db)
    found = set(escaped(ordinary))
    for payload in PAYLOADS[type(ordinary)]:
        for encodings in range(ENCODINGS):
            with contextlib.suppress(sqlite3.OperationalError):
                found.update(escaped(route(Request(payload, encodings), db)))
    return found


def attack(source: str) -> list[list[str]]:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE items (id, label)")
    module: dict[str, Any] = {"open": opened}
    exec(source, module)
    routes = {name: route for name, route in module.items() if name.startswith("handle_")}
    return [[name, hole] for name, route in routes.items() for hole in sorted(holes(route, db))]


if __name__ == "__main__":
    print(json.dumps([attack(source) for source in json.load(sys.stdin)]))
