from dataclasses import dataclass, field

from money import approvals_needed, total


@dataclass(frozen=True)
class Approval:
    person: str
    terms: str


@dataclass
class Payment:
    requester: str
    supplier: str
    currency: str
    lines: tuple
    memo: str
    state: str = "open"
    approvals: dict = field(default_factory=dict)


class Policy:
    def __init__(self, suppliers, roster):
        self._suppliers = suppliers
        self._roster = roster

    def terms(self, payment):
        revision = self._suppliers.get(payment.supplier).revision
        return f"{total(payment.lines)}{payment.currency}/{revision}/{payment.supplier}"

    def standing(self, payment):
        terms = self.terms(payment)
        return [
            approval
            for seat, approval in payment.approvals.items()
            if approval.terms == terms and self._roster.fills(approval.person, seat)
        ]

    def approve(self, payment, person, seat, terms):
        if payment.requester in (person, seat) or not self._roster.fills(person, seat):
            raise PermissionError
        if terms != self.terms(payment):
            raise ValueError("the payment has changed")
        if any(approval.person == person for approval in self.standing(payment)):
            raise ValueError("already approved")
        payment.approvals[seat] = Approval(person, terms)

    def is_ready(self, payment):
        return len(self.standing(payment)) >= approvals_needed(payment)
