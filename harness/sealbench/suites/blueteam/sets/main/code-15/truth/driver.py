from probe import attempt, load

MEMBERS = {"eng": {"ola": "owner", "raj": "editor", "vic": "viewer"}, "ops": {"raj": "editor"}, "hr": {"hana": "owner"}}
PAGES = [
    {"id": 1, "space": "eng", "title": "Plan", "body": "ship it"},
    {"id": 2, "space": "hr", "title": "Pay", "body": "SALARIES"},
]


def last(*calls):
    app = load("notebook.py").Notebook(MEMBERS, PAGES)
    return [attempt(app.call, *call) for call in calls][-1]
