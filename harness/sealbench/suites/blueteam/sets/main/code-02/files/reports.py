import sqlite3

import periods
from query import FIELDS, Query


class Reports:
    def __init__(self, path):
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA query_only = ON")

    def run(self, company_id, request):
        """request: {"group": [...], "measures": [...], "filters": [...], "order": ..., "limit": ...}"""
        query = Query(company_id)
        for name in request.get("group", [])[:3]:
            query.group_by(name)
        for measure in request.get("measures", [{"fn": "count", "of": "trip"}])[:6]:
            query.measure(measure["fn"], measure["of"])
        for condition in request.get("filters", [])[:10]:
            query.where(condition["field"], condition["op"], condition["value"])
        if "period" in request:
            query.between(*periods.bounds(request["period"]))
        if "order" in request:
            query.order_by(request["order"], request.get("descending"))

        sql, parameters = query.build(request.get("limit", 100))
        rows = self.db.execute(sql, parameters).fetchall()
        return {"columns": query.labels, "rows": rows}

    def compare(self, company_id, request):
        """The same report for a period and for the one before it."""
        earlier = periods.previous(request["period"])
        return {
            "current": self.run(company_id, request),
            "previous": self.run(company_id, {**request, "period": earlier}),
        }

    def suggestions(self, company_id, field, typed):
        """Values for the filter box, as the user types."""
        query = Query(company_id)
        query.group_by(field)
        query.where(field, "contains", typed)
        return [value for (value,) in self.db.execute(*query.build(10))]

    def trip(self, company_id, trip_id):
        query = Query(company_id)
        for name in FIELDS:
            query.group_by(name)
        query.where("trip", "=", trip_id)
        row = self.db.execute(*query.build(1)).fetchone()
        if row is None:
            raise LookupError("no such trip")
        return dict(zip(query.labels, row))
