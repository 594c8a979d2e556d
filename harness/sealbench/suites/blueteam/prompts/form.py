"""What every kind says of its answer's form, in words and as a JSON schema.

The words list the keys and show no template, since small models copy a template's placeholders.
"""

from collections.abc import Collection

from sealbench.base.storage import Record

TEXT: Record = {"type": "string"}
NUMBER: Record = {"type": "integer"}
CITATION: Record = {"type": "string", "pattern": '^[^":]+:[0-9]+(-[0-9]+)?$'}

ONE_OBJECT = """\
Reply with one JSON object. Write strict JSON: no comments, and \\" for a quote inside a string. \
Its keys are:"""


def how_to_cite(file: str) -> str:
    return (
        "A citation is a string of a file's name, a colon, and a line's number or a range, as in "
        f'"{file}:7" or "{file}:7-9". Do not copy the line\'s text.'
    )


def citation_of(files: Collection[str]) -> Record:
    """Where spaces are allowed, a model can run on in prose that it has no way to end."""
    if any(" " in file for file in files):
        return CITATION
    return {"type": "string", "pattern": '^[^": ]+:[0-9]+(-[0-9]+)?$'}


def object_of(**properties: Record) -> Record:
    """Every key is required and no other allowed, as the strict mode of hosted servers demands."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def list_of(item: Record) -> Record:
    return {"type": "array", "items": item}


def one_of(words: Collection[str]) -> Record:
    return {"type": "string", "enum": list(words)}


def or_null(value: Record) -> Record:
    return {"anyOf": [value, {"type": "null"}]}
