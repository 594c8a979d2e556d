"""A walk through a maze that must collect every coin and end on the exit."""

from ..rng import Rng
from .puzzle import Puzzle

_BODIES = {
    "c": """
char grid[] =
$rows;
const char *moves = "$moves";
const int steps[] = {-$width, 1, $width, -1};
int at = $start, coins = 0;
if (n > $limit) return 0;
for (int i = 0; i < n; i++) {
    const char *move = strchr(moves, s[i]);
    if (!move) return 0;
    at += steps[move - moves];
    if (grid[at] == '#') return 0;
    if (grid[at] == '*') {
        grid[at] = '.';
        coins++;
    }
}
return (coins + (grid[at] == 'E')) / $goals.0;
""",
    "javascript": """
const grid = [...[
$row_list
].join("")];
const steps = [-$width, 1, $width, -1];
let at = $start, coins = 0;
if (s.length > $limit) return 0;
for (const byte of s) {
    const move = "$moves".indexOf(String.fromCharCode(byte));
    if (move < 0) return 0;
    at += steps[move];
    if (grid[at] === "#") return 0;
    if (grid[at] === "*") {
        grid[at] = ".";
        coins++;
    }
}
return (coins + (grid[at] === "E" ? 1 : 0)) / $goals;
""",
    "python": """
grid = list(
$rows
)
steps = dict(zip(b"$moves", [-$width, 1, $width, -1]))
at, coins = $start, 0
if len(s) > $limit:
    return 0
for byte in s:
    if byte not in steps:
        return 0
    at += steps[byte]
    if grid[at] == "#":
        return 0
    if grid[at] == "*":
        grid[at] = "."
        coins += 1
return (coins + (grid[at] == "E")) / $goals
""",
}


def _carve(rng: Rng, width: int, height: int) -> dict[int, list[int]]:
    """Each open square, with the squares on the only route to it from the top left corner."""
    rooms = [y * width + x for y in range(1, height, 2) for x in range(1, width, 2)]
    routes = {rooms[0]: [rooms[0]]}

    def visit(room: int) -> None:
        for step in rng.shuffled((-width, 1, width, -1)):
            door, beyond = room + step, room + 2 * step
            if beyond in rooms and beyond not in routes:
                routes[door] = [*routes[room], door]
                routes[beyond] = [*routes[door], beyond]
                visit(beyond)

    visit(rooms[0])
    return routes


def _between(here: list[int], there: list[int]) -> list[int]:
    """The squares after the end of one route, up to the end of another."""
    shared = sum(square in there for square in here)
    return here[shared - 1 : -1][::-1] + there[shared:]


def draw(rng: Rng, level: int) -> Puzzle:
    width, height = 5 + 2 * ((level + 1) // 3), 5 + 2 * (level // 4)
    routes = _carve(rng, width, height)
    start, *squares = routes
    way_out = max(squares, key=lambda square: len(routes[square]))
    coins = rng.sample([square for square in squares if square != way_out], 1 + level // 3)

    walk = [start]
    for goal in [*sorted(coins, key=squares.index), way_out]:
        walk += _between(routes[walk[-1]], routes[goal])
    moves = rng.letters(4).lower()
    letters = dict(zip((-width, 1, width, -1), moves, strict=True))
    solution = "".join(letters[walk[i] - walk[i - 1]] for i in range(1, len(walk)))

    marks = dict.fromkeys(routes, ".") | dict.fromkeys(coins, "*") | {way_out: "E"}
    grid = "".join(marks.get(square, "#") for square in range(width * height))
    rows = [f'    "{grid[at : at + width]}"' for at in range(0, len(grid), width)]
    values = {
        "rows": "\n".join(rows),
        "row_list": ",\n".join(rows),
        "width": width,
        "start": start,
        "moves": moves,
        "limit": len(solution),
        "goals": len(coins) + 1,
    }
    return Puzzle("maze", _BODIES, values, solution)
