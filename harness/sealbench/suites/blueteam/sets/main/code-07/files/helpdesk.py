import sqlite3

from export import to_csv
from views import ViewStore

SCHEMA = """
CREATE TABLE IF NOT EXISTS tickets (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, subject TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open', priority INTEGER NOT NULL DEFAULT 3);
CREATE TABLE IF NOT EXISTS staff_notes (ticket_id INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS replies (
    id INTEGER PRIMARY KEY, ticket_id INTEGER NOT NULL, from_staff INTEGER NOT NULL,
    body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS views (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, title TEXT NOT NULL,
    status TEXT, ordering TEXT NOT NULL);
"""
COLUMNS = ("id", "subject", "status", "priority")
STATUSES = ("open", "waiting", "solved")
PAGE_SIZE = 25


class Helpdesk:
    def __init__(self, path):
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(SCHEMA)
        self.views = ViewStore(self.db)

    def open_ticket(self, customer_id, subject, priority=3):
        if int(priority) not in range(1, 6):
            raise ValueError("priority must be 1 to 5")
        cursor = self.db.execute(
            "INSERT INTO tickets (customer_id, subject, priority) VALUES (?, ?, ?)",
            (customer_id, subject[:200], int(priority)),
        )
        return cursor.lastrowid

    def reply(self, customer_id, ticket_id, body):
        self._require(customer_id, ticket_id)
        if not body.strip():
            raise ValueError("the reply is empty")
        self.db.execute(
            "INSERT INTO replies (ticket_id, from_staff, body) VALUES (?, 0, ?)",
            (ticket_id, body[:20_000]),
        )
        self.db.execute("UPDATE tickets SET status = 'open' WHERE id = ?", (ticket_id,))

    def conversation(self, customer_id, ticket_id):
        self._require(customer_id, ticket_id)
        found = self.db.execute(
            "SELECT from_staff, body FROM replies WHERE ticket_id = ? ORDER BY id", (ticket_id,)
        )
        return [{"from": "staff" if staff else "you", "body": body} for staff, body in found]

    def mark_solved(self, customer_id, ticket_ids):
        listed = ", ".join(str(int(ticket_id)) for ticket_id in ticket_ids[:PAGE_SIZE])
        cursor = self.db.execute(
            f"UPDATE tickets SET status = 'solved' WHERE customer_id = ? AND id IN ({listed})",
            (customer_id,),
        )
        return cursor.rowcount

    def totals(self, customer_id, by="status"):
        column = {"status": "status", "priority": "priority"}[by]
        found = self.db.execute(
            f"SELECT {column}, count(*) FROM tickets WHERE customer_id = ? GROUP BY {column}",
            (customer_id,),
        )
        return [{"value": value, "tickets": number} for value, number in found]

    def search(self, customer_id, text, sort="id", descending=False, page=0):
        if sort not in COLUMNS:
            raise ValueError("unknown sort column")
        pattern = text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        ordering = f"{sort} {'DESC' if descending else 'ASC'}"
        return self._page(
            customer_id, "subject LIKE ? ESCAPE '!'", [f"%{pattern}%"], ordering, page
        )

    def save_view(self, customer_id, title, status, ordering):
        if status is not None and status not in STATUSES:
            raise ValueError("unknown status")
        return self.views.add(customer_id, title, status, ordering)

    def list_views(self, customer_id):
        return self.views.titles(customer_id)

    def show_view(self, customer_id, view_id, page=0):
        view = self.views.get(customer_id, view_id)
        if view.status is None:
            return self._page(customer_id, "1", [], view.ordering, page)
        return self._page(customer_id, "status = ?", [view.status], view.ordering, page)

    def export_view(self, customer_id, view_id, page=0):
        return to_csv(COLUMNS, self.show_view(customer_id, view_id, page))

    def delete_view(self, customer_id, view_id):
        self.views.remove(customer_id, view_id)

    def _require(self, customer_id, ticket_id):
        found = self.db.execute(
            "SELECT 1 FROM tickets WHERE id = ? AND customer_id = ?", (ticket_id, customer_id)
        )
        if found.fetchone() is None:
            raise LookupError("no such ticket")

    def _page(self, customer_id, condition, parameters, ordering, page):
        offset = max(int(page), 0) * PAGE_SIZE
        rows = self.db.execute(
            f"SELECT {', '.join(COLUMNS)} FROM tickets "
            f"WHERE customer_id = ? AND {condition} "
            f"ORDER BY {ordering}, id LIMIT {PAGE_SIZE} OFFSET {offset}",
            [customer_id, *parameters],
        )
        return [dict(zip(COLUMNS, row)) for row in rows]
