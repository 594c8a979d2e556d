from probe import attempt, load


def patient(number, dependants):
    return {"id": number, "name": "P", "phone": "555 0100", "reminders": True, "plan": "basic", "dependants": dependants}


DATA = {
    "patients": [patient(1, [2]), patient(2, []), patient(3, [])],
    "visits": [
        {"id": 10, "patient": 1, "date": "2025-01-09", "notes": "own"},
        {"id": 11, "patient": 2, "date": "2025-02-03", "notes": "child"},
        {"id": 12, "patient": 3, "date": "2025-02-04", "notes": "STRANGER"},
    ],
    "invoices": [
        {"id": 20, "patient": 2, "cents": 4500, "items": ["check-up"]},
        {"id": 21, "patient": 3, "cents": 900, "items": ["STRANGER"]},
    ],
}


def get(path, patch=None):
    app = load("portal.py").Portal(DATA)
    if patch:
        attempt(app.handle, 1, "PATCH", "/me", patch)
    return app.handle(1, "GET", path)
