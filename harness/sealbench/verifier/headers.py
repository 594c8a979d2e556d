"""Precompiled headers, for C++ programs that begin with the same standard includes.

A header is made of the names below and of nothing else in any program, and a program gets only
the one that repeats its own first lines. So it saves time, and changes no binary.
"""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sealbench.verifier.sandbox import MIB, Exit, Job, Limits, SharedFile

# Including one of these twice is the same as including it once.
STANDARD = """algorithm array cassert cctype climits cmath cstddef cstdint cstdio cstdlib cstring
fstream functional iomanip iostream iterator map memory optional set sstream stdexcept string
unordered_map unordered_set utility vector assert.h ctype.h stdint.h stdio.h stdlib.h string.h"""
HEADER, PRECOMPILED = "leading-includes.h", "leading-includes.h.gch"
LIMITS = Limits(seconds=60, disk_bytes=128 * MIB)
WORTH_IT = 8  # programs; making and proving a header takes as long as compiling four
MOST_HEADERS = 2  # each holds some 40 MiB

_INCLUDE = re.compile(rf"[ \t\r\n]*#include <({'|'.join(map(re.escape, STANDARD.split()))})>\r?\n")


def leading_includes(source: str) -> str:
    names, position = {}, 0
    while line := _INCLUDE.match(source, position):
        names[line[1]], position = True, line.end()
    return "".join(f"#include <{name}>\n" for name in names)


class Header:
    """Made when first needed, and used once it has given a program's very same binary."""

    def __init__(self, text: str) -> None:
        self._files = {HEADER: text.encode()}
        self._proven: SharedFile | None = None
        self._untried = threading.Lock()

    def compile(self, plain: Job, compiler: Sequence[str], run: Callable[[Job], Exit]) -> Exit:
        """Ends as `plain` does. A failure is always the plain job's own."""
        if self._proven and (done := run(self._using(self._proven, plain))).collected:
            return done
        done = run(plain)
        if done.collected and self._untried.acquire(blocking=False):
            argv = [*compiler, "-x", "c++-header", HEADER, "-o", PRECOMPILED]
            if made := run(Job(argv, self._files, limits=LIMITS, collect=PRECOMPILED)).collected:
                header = SharedFile(PRECOMPILED, made)
                if run(self._using(header, plain)).collected == done.collected:
                    self._proven = header
        return done

    def _using(self, header: SharedFile, plain: Job) -> Job:
        argv, files = [*plain.argv, "-include", HEADER], {**plain.files, **self._files}
        return replace(plain, argv=argv, files=files, shared=header)


def headers_for(sources: Iterable[str]) -> dict[str, Header]:
    """By their text."""
    counts = Counter(filter(None, map(leading_includes, sources)))
    return {text: Header(text) for text, n in counts.most_common(MOST_HEADERS) if n >= WORTH_IT}
