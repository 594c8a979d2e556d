"""How long `verify` takes on a 500 MB bundle, beside sha256sum. Run it with `make bench`."""

import random
import sys
import tempfile
from itertools import repeat
from pathlib import Path

from sealbench_bundles import seal_to
from tests.benchmarks.timing import SEALBENCH, compare
from tests.support import bags

KEPT = Path(__file__).parents[1] / "fixtures" / "format-1.zip"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "large.zip")
        files = bags.payload(KEPT) | {"cases.jsonl": repeat(random.Random(0).randbytes(10**6), 500)}
        with bundle.open("wb") as file:
            seal_to(file, "large", files, {})
        commands = {
            "sha256sum large.zip": ["sha256sum", bundle],
            "sealbench verify large.zip": [*SEALBENCH, "verify", bundle],
            "sealbench verify large/": [*SEALBENCH, "verify", bags.unpack(bundle, f"{folder}/bag")],
        }
        sys.exit(not compare(commands, rounds=3, target=1.5))
