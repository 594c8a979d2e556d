"""The agent's read-only tools. They are handed a brief's files, and can reach nothing else."""

from collections.abc import Mapping, Sequence

from sealbench.base.storage import Record
from sealbench.base.text import count_of, quote
from sealbench.suites.blueteam.prompts.brief import lines_of
from sealbench.suites.blueteam.prompts.tokens import clipped, tokens_in

Files = Mapping[str, str]

LONGEST_LINE = 600  # characters
_ROOM_FOR_NOTICE = 22  # tokens


class ToolError(Exception):
    """The model is told this, and may try again."""


def _tool(name: str, description: str, required: list[str], **parameters: Record) -> Record:
    schema = {"type": "object", "properties": parameters, "required": required}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def _takes(kind: str, description: str) -> Record:
    return {"type": kind, "description": description}


TOOLS = [
    _tool(
        "list_files",
        "List the files, with the number of lines in each.",
        [],
        path=_takes("string", "A folder. Default: all files."),
    ),
    _tool(
        "read_file",
        "Read a range of a file's lines, with their numbers.",
        ["path"],
        path=_takes("string", "The file, as listed."),
        start=_takes("integer", "The first line. Default: 1."),
        end=_takes("integer", "The last line. Default: as many as fit."),
    ),
    _tool(
        "search",
        "Find the lines that contain a text, in any letter case. No patterns or wildcards.",
        ["text"],
        text=_takes("string", "The plain text to find."),
        path=_takes("string", "A file or folder. Default: all files."),
        start=_takes("integer", "Skip each file's lines before this one."),
    ),
]
_PARAMETERS = {tool["function"]["name"]: tool["function"]["parameters"] for tool in TOOLS}


def run_tool(files: Files, name: str, arguments: object, room: int) -> str:
    """The result or the error, in at most `room` tokens."""
    try:
        given = _checked(name, arguments)
        chosen, start = _under(files, given.get("path", "")), given.get("start", 1)
        if name == "list_files":
            result = _list(chosen, room)
        elif name == "read_file":
            result = _read(chosen, start, given.get("end"), room)
        else:
            result = _search(chosen, given["text"], start, room)
    except ToolError as error:
        result = f"Error: {error}"
    return clipped(result, room)


def _checked(name: str, arguments: object) -> Record:
    if name not in _PARAMETERS:
        raise ToolError(f"there is no tool {quote(name, 40)}. Use {', '.join(_PARAMETERS)}.")
    if not isinstance(arguments, dict):
        raise ToolError("the arguments must be a short JSON object.")
    takes = _PARAMETERS[name]["properties"]
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    for key, value in given.items():
        if key not in takes:
            raise ToolError(f"{name} takes {', '.join(takes)}, but not {quote(key, 40)}.")
        if takes[key]["type"] == "integer":
            if not (str(value).isdecimal() and len(str(value)) < 10):
                raise ToolError(f"{key} must be a line number.")
            given[key] = max(int(value), 1)
        elif type(value) in (str, int):
            given[key] = str(value)
        else:
            raise ToolError(f"{key} must be a string.")
    if missing := [key for key in _PARAMETERS[name]["required"] if key not in given]:
        raise ToolError(f"{name} needs {missing[0]}.")
    return given


def _under(files: Files, path: str) -> Files:
    wanted = "/".join(part for part in path.strip().split("/") if part not in ("", "."))
    found = {
        name: text
        for name, text in files.items()
        if not wanted or f"{name}/".startswith(f"{wanted}/")
    }
    if not found:
        raise ToolError(f"this case has no file or folder {quote(path, 40)}. Use list_files.")
    return found


def _list(files: Files, room: int) -> str:
    rows = [f"{name} ({count_of(len(lines_of(text)), 'line')})" for name, text in files.items()]
    shown = _fitting(rows, room)
    cut = [f"[{len(rows) - len(shown)} more; list one folder]"] if len(shown) < len(rows) else []
    return "\n".join(shown + cut)


def _read(files: Files, start: int, end: int | None, room: int) -> str:
    if len(files) > 1:
        raise ToolError("that is a folder. Name one file.")
    lines = lines_of(*files.values())
    last = min(end or len(lines), len(lines))
    if start > last:
        raise ToolError(f"no lines are in that range. The file has {len(lines)}.")
    shown = _fitting([_row(n, lines[n - 1]) for n in range(start, last + 1)], room)
    following = start + len(shown)
    cut = [f"[cut before line {following} of {len(lines)}]"] if following <= last else []
    return "\n".join(shown + cut)


def _search(files: Files, text: str, start: int, room: int) -> str:
    wanted = text.lower()
    hits = {
        name: [
            _row(number, line, line.lower().index(wanted))
            for number, line in enumerate(lines_of(content), start=1)
            if number >= start and wanted in line.lower()
        ]
        for name, content in files.items()
    }
    hits = {name: rows for name, rows in hits.items() if rows}
    if not hits:
        return "No line contains that text."
    # One noisy file must not hide the others: every file's first match comes before any second.
    headings = {name: f"== {name}: {count_of(len(rows), 'line')}" for name, rows in hits.items()}
    ranked = sorted((rank, name) for name, rows in hits.items() for rank in range(len(rows)))
    left = room - sum(tokens_in(heading) + 1 for heading in headings.values())
    fitting = _fitting([hits[name][rank] for rank, name in ranked], left)
    shown = {name: [heading] for name, heading in headings.items()}
    for (_, name), row in zip(ranked, fitting, strict=False):
        shown[name].append(row)
    hidden = len(ranked) - len(fitting)
    cut = [f"[{hidden} not shown; narrow the text or path, or set start]"] if hidden else []
    return "\n".join([*(row for rows in shown.values() for row in rows), *cut])


def _row(number: int, line: str, focus: int = 0) -> str:
    first = max(0, min(focus - LONGEST_LINE // 2, len(line) - LONGEST_LINE))
    last = first + LONGEST_LINE
    return f"{number}| {'…' * (first > 0)}{line[first:last]}{'…' * (last < len(line))}"


def _fitting(rows: Sequence[str], room: int) -> list[str]:
    """The first rows that leave room to say that there are more. One may be cut short."""
    room -= _ROOM_FOR_NOTICE
    shown: list[str] = []
    for row in rows:
        if (cost := tokens_in(row) + 1) > room:
            return shown or ([clipped(row, room - 2) + "…"] if room > 20 else [])
        shown.append(row)
        room -= cost
    return shown
