from dataclasses import replace

from money import read_currency, read_lines, text, total
from payments import Payment, Policy
from roster import Roster
from suppliers import Suppliers, handle

FIELDS = {"supplier": handle, "currency": read_currency, "lines": read_lines, "memo": text}


class Desk:
    def __init__(self, approvers, transfer):
        """transfer(account, cents, currency) queues a bank transfer, and cannot fail."""
        self.transfer = transfer
        self.suppliers = Suppliers()
        self.roster = Roster(approvers)
        self.policy = Policy(self.suppliers, self.roster)
        self.payments = []

    def call(self, user, action, arguments):
        try:
            return {"result": getattr(self, f"do_{action}")(user, **arguments)}
        except PermissionError:
            return {"error": "forbidden"}
        except (AttributeError, LookupError, TypeError, ValueError):
            return {"error": "bad request"}

    def do_add_supplier(self, user, name, account):
        self.suppliers.add(name, account)

    def do_set_account(self, user, name, account):
        self.suppliers.set_account(name, account)

    def do_rename_supplier(self, user, name, new_name):
        self.suppliers.rename(name, new_name)

    def do_remove_supplier(self, user, name):
        self.suppliers.remove(name)

    def do_name_deputy(self, user, deputy):
        self.roster.name_deputy(user, text(deputy))

    def do_cover(self, user, approver, active):
        self.roster.cover(user, approver, active)

    def do_raise(self, user, **fields):
        return self._keep(Payment(user, **self._read(fields)))

    def do_repeat(self, user, number):
        old = self.payments[number]
        return self._keep(replace(old, requester=user, state="open", approvals={}))

    def do_edit(self, user, number, **fields):
        vars(self._own(user, number, "open")).update(self._read(fields))

    def do_hold(self, user, number):
        self._own(user, number, "open").state = "held"

    def do_resume(self, user, number):
        self._own(user, number, "held").state = "open"

    def do_show(self, user, number):
        """An approver reads this, and sends its terms back with the approval."""
        payment = self.payments[number]
        return {
            "account": self.suppliers.get(payment.supplier).account,
            "amount": [total(payment.lines), payment.currency],
            "memo": payment.memo,
            "terms": self.policy.terms(payment),
        }

    def do_approve(self, user, number, terms, seat=None):
        self.policy.approve(self.payments[number], user, seat or user, terms)

    def do_pay(self, user, number):
        payment = self._own(user, number, "open")
        if not self.policy.is_ready(payment):
            raise PermissionError
        payment.state = "paid"
        account = self.suppliers.get(payment.supplier).account
        self.transfer(account, total(payment.lines), payment.currency)

    def _read(self, fields):
        return {name: FIELDS[name](value) for name, value in fields.items()}

    def _keep(self, payment):
        self.payments.append(payment)
        return len(self.payments) - 1

    def _own(self, user, number, state):
        payment = self.payments[number]
        if payment.requester != user or payment.state != state:
            raise PermissionError
        return payment
