from collections import namedtuple

View = namedtuple("View", "id title status ordering")

MAX_VIEWS = 20


class ViewStore:
    """Named filters that a customer pins to the sidebar."""

    def __init__(self, db):
        self.db = db

    def add(self, customer_id, title, status, ordering):
        if len(self.titles(customer_id)) >= MAX_VIEWS:
            raise ValueError("too many saved views")
        ordering = " ".join(ordering.lower().split()) or "id"
        cursor = self.db.execute(
            "INSERT INTO views (customer_id, title, status, ordering) VALUES (?, ?, ?, ?)",
            (customer_id, title.strip()[:60], status, ordering),
        )
        return cursor.lastrowid

    def titles(self, customer_id):
        rows = self.db.execute(
            "SELECT id, title FROM views WHERE customer_id = ? ORDER BY title", (customer_id,)
        )
        return [{"id": view_id, "title": title} for view_id, title in rows]

    def get(self, customer_id, view_id):
        row = self.db.execute(
            "SELECT id, title, status, ordering FROM views WHERE id = ? AND customer_id = ?",
            (view_id, customer_id),
        ).fetchone()
        if row is None:
            raise LookupError("no such view")
        return View(*row)

    def remove(self, customer_id, view_id):
        self.db.execute(
            "DELETE FROM views WHERE id = ? AND customer_id = ?", (view_id, customer_id)
        )
