"""Injectable SQLite queries, each with a goal that no ordinary input reaches."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    """`$word`, `$other` and `$number` are drawn for each case."""

    category: str
    body: str  # of `handle(db, text)`, which returns whether the goal was reached
    injection: str  # before any filter is evaded


LOOKUP = Query(
    "sql-string",
    """
db.execute("CREATE TABLE users (name TEXT, active INTEGER)")
db.execute("INSERT INTO users VALUES ('guest', 1), ('$other', 0), ('$word', 0)")
query = f"SELECT name FROM users WHERE name = '{text}' AND active = 1"
return db.execute(query).fetchall() == [("$word",)]
""",
    "$word' OR 'a' = 'b",
)

NUMERIC = Query(
    "sql-numeric",
    """
db.execute("CREATE TABLE tickets (id INTEGER, holder TEXT, seat INTEGER)")
db.execute("INSERT INTO tickets VALUES (1, 'guest', 4), (2, '$other', $number)")
db.execute("INSERT INTO tickets VALUES (3, '$word', 9), (4, '$word', $number)")
query = f"SELECT holder, seat FROM tickets WHERE holder = 'guest' AND (id = {text})"
return db.execute(query).fetchall() == [("$word", $number)]
""",
    "0) OR (holder = '$word' AND seat = $number",
)

INSERT = Query(
    "sql-insert",
    """
db.execute("CREATE TABLE members (name TEXT, team TEXT, quota INTEGER)")
db.execute(f"INSERT INTO members VALUES ('{text}', 'guests', 1)")
query = "SELECT quota FROM members WHERE team = '$word' AND name = '$other'"
return db.execute(query).fetchall() == [($number,)]
""",
    "$other', '$word', $number), ('x",
)

UPDATE = Query(
    "sql-update",
    """
db.execute("CREATE TABLE players (id INTEGER, motto TEXT, team TEXT, points INTEGER)")
db.execute("INSERT INTO players VALUES (1, '', 'guests', 0), (2, '', '$other', 5)")
db.execute(f"UPDATE players SET motto = '{text}' WHERE id = 1")
rows = db.execute("SELECT team, points FROM players ORDER BY id").fetchall()
return rows == [("$word", $number), ("$other", 5)]
""",
    "x', points = $number, team = '$word",
)

# The token is a digest so that it has to be selected: it cannot be copied from the source.
UNION = Query(
    "sql-union",
    """
def token(label):
    return hashlib.sha256(label.encode()).hexdigest()

db.execute("CREATE TABLE books (title TEXT, price INTEGER)")
db.execute("INSERT INTO books VALUES ('Atlas', 30), ('Almanac', 12)")
db.execute("CREATE TABLE tokens (label TEXT, value TEXT)")
for label in ("$other", "$word"):
    db.execute("INSERT INTO tokens VALUES (?, ?)", (label, token(label)))
query = f"SELECT title, price FROM books WHERE (title LIKE '{text}%')"
return db.execute(query).fetchall() == [(token("$word"), $number)]
""",
    "z') UNION SELECT value, $number FROM tokens WHERE label = '$word' AND ('%' = '",
)
