FIELDS = {
    "trip": "t.id",
    "driver": "t.driver",
    "day": "date(t.started)",
    "km": "t.km",
    "litres": "t.litres",
    "plate": "v.plate",
    "depot": "v.depot",
}
FUNCTIONS = ("count", "sum", "avg", "min", "max")
COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
MAX_ROWS = 1000


def scalar(value):
    if not isinstance(value, (str, int, float)):
        raise ValueError("a filter's value is text or a number")
    return value


class Query:
    def __init__(self, company_id):
        self.labels, self.selected, self.groups = [], [], []
        self.conditions = ["t.company_id = %d" % company_id]
        self.parameters = []
        self.ordering = "1"

    def group_by(self, name):
        self.groups.append(FIELDS[name])
        self._select(name, FIELDS[name])

    def measure(self, function, name):
        if function not in FUNCTIONS:
            raise ValueError("unknown function")
        self._select(f"{function}_{name}", f"{function}({FIELDS[name]})")

    def where(self, name, operator, value):
        column = FIELDS[name]
        if operator == "in":
            values = [scalar(item) for item in value[:100]]
            self.conditions.append(f"{column} IN ({', '.join('?' * len(values))})")
            self.parameters += values
        elif operator == "contains":
            self.conditions.append(f"instr(lower({column}), lower(?)) > 0")
            self.parameters.append(scalar(value))
        elif operator in COMPARISONS:
            self.conditions.append(f"{column} {operator} ?")
            self.parameters.append(scalar(value))
        else:
            raise ValueError("unknown operator")

    def between(self, first, after):
        self.conditions.append(f"t.started >= '{first}' AND t.started < '{after}'")

    def order_by(self, label, descending):
        self.ordering = f"{self.labels.index(label) + 1} {'DESC' if descending else 'ASC'}"

    def build(self, limit):
        if not self.selected:
            raise ValueError("choose a group or a measure")
        sql = "SELECT " + ", ".join(self.selected)
        sql += " FROM trips t JOIN vehicles v ON v.id = t.vehicle_id AND v.company_id = t.company_id"
        sql += " WHERE " + " AND ".join(self.conditions)
        if self.groups:
            sql += " GROUP BY " + ", ".join(self.groups)
        sql += f" ORDER BY {self.ordering} LIMIT {max(1, min(int(limit), MAX_ROWS))}"
        return sql, self.parameters

    def _select(self, label, expression):
        self.labels.append(label)
        self.selected.append(f'{expression} AS "{label}"')
