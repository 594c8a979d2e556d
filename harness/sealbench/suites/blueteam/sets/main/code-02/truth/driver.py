import sqlite3

from probe import folder, load

TABLES = """
CREATE TABLE vehicles (id, company_id, plate, depot);
CREATE TABLE trips (id, company_id, vehicle_id, driver, started, km, litres);
INSERT INTO vehicles VALUES (1, 1, 'AA-1', 'North'), (2, 2, 'RIVAL', 'RIVAL');
INSERT INTO trips VALUES (1, 1, 1, 'Ana', '2025-03-01', 40, 4), (2, 1, 1, 'O''Neil', '2025-03-01', 90, 8),
    (3, 1, 1, 'Ana', '2025-03-02', 10, 1), (4, 2, 2, 'RIVAL', '2025-03-02', 7, 1);
"""


def fleet():
    path = folder() / "fleet.db"
    sqlite3.connect(path).executescript(TABLES)
    return load("reports.py").Reports(path)


def report(request):
    return fleet().run(1, request)["rows"]


def ask(method, *arguments):
    return getattr(fleet(), method)(1, *arguments)
