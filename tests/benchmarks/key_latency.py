"""How long the app takes to answer a key, with 10,000 cases loaded and with a 1 MB reply open.

Run it with `make bench`. The app runs on a pseudo-terminal, and a key's time runs from writing
it until the terminal has received the text that the key should bring.
"""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from dataclasses import replace
from pathlib import Path

BUNDLE = Path(__file__).parents[1] / "fixtures" / "format-1.zip"
HOME, END, BACKSPACE = "\x1b[H", "\x1b[F", "\x7f"
ROUNDS = 15


def serve(cases, reply_bytes):
    from sealbench.bundle.consistency import read_result
    from sealbench.report.view import ResultView
    from sealbench_tui.app.screens.result import ResultScreen
    from sealbench_tui.app.shell import SealbenchApp
    from tests.support.app import SURVEY

    result, bundle_id = read_result(BUNDLE)
    view = ResultView(result)
    view.cases = [replace(view.cases[n % 12], case=n) for n in range(cases)]
    line = "A thought, with 漢字, [markup] and \x1b[2J. " * 20 + "\n"
    body = line * (reply_bytes // len(line.encode()) + 1)
    view.cases[:2] = [replace(view.cases[n], reply=f"TOP{n}\n{body}BOTTOM") for n in range(2)]

    class Opened(SealbenchApp):
        def on_ready(self):
            self.push_screen(ResultScreen(BUNDLE, result, bundle_id, view, ""))

    Opened(lambda: SURVEY).run()


class Terminal:
    def __init__(self, cases, reply_bytes):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        command = [sys.executable, "-m", __spec__.name, str(cases), str(reply_bytes)]
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "140", "LINES": "40"}
        self.app = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )

    def press(self, key, expected, then_wait=0.15):
        began, seen = time.perf_counter(), b""
        os.write(self._ours, key.encode())
        while expected.encode() not in seen:
            assert select.select([self._ours], [], [], 30)[0], f"{key!r} never brought {expected!r}"
            seen += os.read(self._ours, 1 << 16)
        milliseconds = 1000 * (time.perf_counter() - began)
        while select.select([self._ours], [], [], then_wait)[0]:
            os.read(self._ours, 1 << 16)
        return milliseconds


def measure(cases, reply_bytes):
    terminal = Terminal(cases, reply_bytes)

    def rounds(*presses):
        return [terminal.press(*press) for _ in range(ROUNDS) for press in presses]

    try:
        terminal.press("", "Reproduce")
        terminal.press("3", "Outcome")
        times = {"moving in the table": rounds((END, f"▸{cases - 1} "), (HOME, "▸0 "))}
        terminal.press("/", "filter")
        times["typing a filter"] = rounds(("§", "Cases: 0 of"), (BACKSPACE, f"Cases: {cases} of"))
        terminal.press("\r", "▸0")
        terminal.press("\r", "Final content")
        times["switching replies"] = rounds(("n", "TOP1"), ("p", "TOP0"))
        terminal.press("n", "TOP1", then_wait=3)
        times["scrolling a reply"] = rounds((END, "BOTTOM"), (HOME, "TOP1"))
        return times
    finally:
        terminal.app.kill()


def main():
    small, large = measure(100, 10_000), measure(10_000, 1_000_000)
    print(f"{'Milliseconds':<22}{'100, 10 kB':>12}{'10,000, 1 MB':>14}{'ratio':>7}{'slowest':>9}")
    for name, times in large.items():
        base, median = statistics.median(small[name]), statistics.median(times)
        print(f"{name:<22}{base:>12.0f}{median:>14.0f}{median / base:>7.1f}{max(times):>9.0f}")


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
