class NotFound(Exception):
    pass


class Records:
    """The practice's tables, as loaded by the nightly sync."""

    def __init__(self, data):
        self.patients = {row["id"]: row for row in data["patients"]}
        self.visits = {row["id"]: row for row in data["visits"]}
        self.invoices = {row["id"]: row for row in data["invoices"]}

    def patient(self, patient_id):
        if patient_id not in self.patients:
            raise NotFound
        return self.patients[patient_id]

    def visits_of(self, patient_id):
        rows = (row for row in self.visits.values() if row["patient"] == patient_id)
        return sorted(rows, key=lambda row: row["date"], reverse=True)

    def visit(self, visit_id):
        if visit_id not in self.visits:
            raise NotFound
        return self.visits[visit_id]

    def invoices_of(self, patient_id):
        return [row for row in self.invoices.values() if row["patient"] == patient_id]

    def invoice(self, patient_id, invoice_id):
        for row in self.invoices_of(patient_id):
            if row["id"] == invoice_id:
                return row
        raise NotFound
