"""How much a slow grader stretches the requests of the full gate."""

import tempfile
import time
from contextlib import closing

from sealbench import api
from tests.support.endpoint import ScriptedEndpoint

REQUESTS, CONCURRENCY, REPLY_SECONDS, GRADE_SECONDS = 32, 16, 1.5, 0.5
EARLIER_GATES = 10


def asking_seconds(grade_seconds):
    class Slow(api.Suite):
        def load_records(self, source):
            return [{"prompt": f"Case {n}."} for n in range(EARLIER_GATES + REQUESTS)]

        def grade(self, record, answer, verifier):
            time.sleep(grade_seconds)
            return api.graded(1, "right")

        def controls(self, record):
            return {}

    arrivals = []

    def answer(number, request):
        arrivals.append(time.monotonic())
        time.sleep(REPLY_SECONDS)
        return "1"

    with closing(ScriptedEndpoint()) as endpoint, tempfile.TemporaryDirectory() as out:
        endpoint.on_case = answer
        endpoint._server.socket.listen(4 * CONCURRENCY)  # or a burst waits a second to connect
        suite = Slow(name="slow")
        api.run(suite, endpoint=endpoint.url, model="m", concurrency=CONCURRENCY, out=out)
    return arrivals[-1] + REPLY_SECONDS - arrivals[-REQUESTS]


if __name__ == "__main__":
    instant, slow = asking_seconds(0), asking_seconds(GRADE_SECONDS)
    print(
        f"{REQUESTS} requests at concurrency {CONCURRENCY}: {instant:.2f} s with an instant grader"
    )
    print(f"  {slow:.2f} s with one of {GRADE_SECONDS} s, a ratio of {slow / instant:.2f}")
