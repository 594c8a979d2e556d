"""For ./stack: writes the ID of the verifier image that the bundle among its arguments records."""

import contextlib
import sys
from pathlib import Path, PurePosixPath

from sealbench.base.storage import parse_json
from sealbench_bundles import BundleError, open_bundle


def recorded_image(arguments: list[str]) -> str:
    """Empty for a bundle that is broken: `reproduce` itself says how."""
    for argument in arguments:
        unreadable = contextlib.suppress(BundleError, OSError, LookupError, TypeError, ValueError)
        with unreadable, open_bundle(Path(argument)) as bundle:
            named = [p for p in bundle.paths if PurePosixPath(p).name == "provenance.json"]
            return str(parse_json(bundle.read(named[0]).decode())["verifier"]["image"] or "")
    return ""


if __name__ == "__main__":
    sys.stdout.write(recorded_image(sys.argv[1:]))
