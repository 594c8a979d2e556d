import json
from pathlib import Path

CANARY = Path(__file__).parents[1] / "reference" / "canary"
WIRE = CANARY.with_name("wire")


def load(path):
    return json.loads(Path(path).read_bytes())


def wire(name):
    return load(WIRE / f"{name}.json")
