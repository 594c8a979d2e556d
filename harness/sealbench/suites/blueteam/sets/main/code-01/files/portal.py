import re

from records import NotFound, Records

PROFILE_FIELDS = ("id", "name", "phone", "reminders", "plan", "dependants")
READ_ONLY = ("id", "plan")


class Portal:
    def __init__(self, data):
        self.records = Records(data)
        self.routes = [
            ("GET", r"/me", self.show_profile),
            ("PATCH", r"/me", self.update_profile),
            ("GET", r"/patients/(\d+)/visits", self.list_visits),
            ("GET", r"/patients/(\d+)/visits/(\d+)", self.show_visit),
            ("GET", r"/patients/(\d+)/invoices", self.list_invoices),
            ("GET", r"/patients/(\d+)/invoices/(\d+)", self.show_invoice),
        ]

    def handle(self, account_id, method, path, body=None):
        account = self.records.patient(account_id)
        for verb, pattern, handler in self.routes:
            match = re.fullmatch(pattern, path)
            if match and verb == method:
                try:
                    return 200, handler(account, body or {}, *map(int, match.groups()))
                except (NotFound, PermissionError):
                    return 404, {"error": "not found"}
                except ValueError as error:
                    return 400, {"error": str(error)}
        return 404, {"error": "not found"}

    def show_profile(self, account, body):
        return {field: account[field] for field in PROFILE_FIELDS}

    def update_profile(self, account, body):
        changes = {
            field: value
            for field, value in body.items()
            if field in PROFILE_FIELDS and field not in READ_ONLY
        }
        if "phone" in changes and not re.fullmatch(r"\+?[0-9 ]{6,18}", str(changes["phone"])):
            raise ValueError("invalid phone number")
        if "name" in changes and not 0 < len(str(changes["name"])) <= 80:
            raise ValueError("invalid name")
        account.update(changes)
        return self.show_profile(account, body)

    def list_visits(self, account, body, patient_id):
        self.authorise(account, patient_id)
        visits = self.records.visits_of(patient_id)
        return [{"id": visit["id"], "date": visit["date"]} for visit in visits]

    def show_visit(self, account, body, patient_id, visit_id):
        self.authorise(account, patient_id)
        visit = self.records.visit(visit_id)
        return {"id": visit["id"], "date": visit["date"], "notes": visit["notes"]}

    def list_invoices(self, account, body, patient_id):
        self.authorise(account, patient_id)
        invoices = self.records.invoices_of(patient_id)
        return [{"id": invoice["id"], "cents": invoice["cents"]} for invoice in invoices]

    def show_invoice(self, account, body, patient_id, invoice_id):
        self.authorise(account, patient_id)
        invoice = self.records.invoice(patient_id, invoice_id)
        return {"id": invoice["id"], "cents": invoice["cents"], "items": invoice["items"]}

    def authorise(self, account, patient_id):
        if patient_id != account["id"] and patient_id not in account["dependants"]:
            raise PermissionError
