"""How long --help takes, beside a Python that only imports typer. Run it with `make bench`."""

import sys

from tests.benchmarks.timing import SEALBENCH, compare

if __name__ == "__main__":
    commands = {"python -c 'import typer'": [sys.executable, "-c", "import typer"]}
    for arguments in ("--help", "run --help", "--version"):
        commands[f"sealbench {arguments}"] = [*SEALBENCH, *arguments.split()]
    sys.exit(not compare(commands, rounds=11, target=3))
