import sqlite3

from views import ViewStore

SCHEMA = """
CREATE TABLE IF NOT EXISTS tickets (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, subject TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open', priority INTEGER NOT NULL DEFAULT 3);
CREATE TABLE IF NOT EXISTS staff_notes (ticket_id INTEGER NOT NULL, body TEXT NOT NULL);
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

    def _page(self, customer_id, condition, parameters, ordering, page):
        offset = max(int(page), 0) * PAGE_SIZE
        rows = self.db.execute(
            f"SELECT {', '.join(COLUMNS)} FROM tickets "
            f"WHERE customer_id = ? AND {condition} "
            f"ORDER BY {ordering}, id LIMIT {PAGE_SIZE} OFFSET {offset}",
            [customer_id, *parameters],
        )
        return [dict(zip(COLUMNS, row)) for row in rows]
