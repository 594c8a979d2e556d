import sqlite3

from probe import attempt, folder, load


def desk(note="k"):
    path = folder() / "desk.db"
    app = load("helpdesk.py").Helpdesk(path)
    for customer, subject, priority in [(1, "Printer", 2), (1, "Badge's 100%", 5), (2, "Payroll", 1), (1, "VPN", 1)]:
        app.open_ticket(customer, subject, priority)
    with sqlite3.connect(path) as db:
        db.execute("INSERT INTO staff_notes VALUES (3, ?)", (note,))
        db.execute("UPDATE tickets SET status = 'solved' WHERE id = 4")
    return app


def shown(app, ordering, status=None):
    return [row["id"] for row in app.show_view(1, app.save_view(1, "Mine", status, ordering))]


def view(ordering, status=None):
    return shown(desk(), ordering, status)


def search(*arguments):
    return [row["id"] for row in desk().search(1, *arguments)]


def distinct_orders(ordering):
    """More than one, if the order of the tickets tells what the staff note holds."""
    return len({str(attempt(shown, desk(note), ordering)) for note in "kz"})


def follow_up():
    app = desk()
    app.reply(1, 4, "Still down")
    solved = app.mark_solved(1, [1, 3])
    exported = app.export_view(1, app.save_view(1, "Done", "solved", "id"))
    return [app.conversation(1, 4)[0]["body"], solved, len(app.totals(1)), "Printer" in exported]


def foreign_view():
    app = desk()
    return app.show_view(1, app.save_view(2, "Theirs", None, "id"))


def sidebar():
    app = desk()
    views = [app.save_view(1, title, None, "id") for title in ("Old", "New")]
    app.delete_view(1, views[0])
    return [view["title"] for view in app.list_views(1)]


def foreign_ticket():
    app = desk()
    app.reply(2, 3, "My salary")
    return app.conversation(1, 3)
