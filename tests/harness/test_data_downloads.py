"""A suite's data, from a server that fails for a while or for good."""

import pytest

from sealbench.base.errors import InputError
from sealbench.suites.source import DOWNLOAD_TRIES, Source
from tests.support.endpoint import Http

BUSY = Http(429, b"", {"Retry-After": 0})


def fetch(endpoint, replies):
    endpoint.routes["/data"] = lambda _: replies.pop(0)
    return Source().fetch(f"http://127.0.0.1:{endpoint.port}/data")


@pytest.mark.slow
def test_a_broken_transfer_and_a_busy_server_are_tried_again(endpoint):
    cut = Http(200, b"wh", {"Content-Length": 5})
    assert fetch(endpoint, [cut, BUSY, Http(200, b"whole")]) == b"whole"


@pytest.mark.parametrize(("reply", "tries"), [(BUSY, DOWNLOAD_TRIES), (Http(404, b""), 1)])
def test_the_tries_are_bounded_and_a_missing_file_gets_one(endpoint, reply, tries):
    with pytest.raises(InputError, match=f"Could not download .*{reply.status}"):
        fetch(endpoint, [reply] * 9)
    assert len(endpoint.headers) == tries
