from probe import attempt, load


def paid(cents, *steps):
    """The transfers made after the steps. "look" keeps the terms that "sign" sends back."""
    sent, terms = [], None
    desk = load("desk.py").Desk(["ann", "bob"], lambda *transfer: sent.append(list(transfer)))

    def call(user, action, **arguments):
        return (attempt(desk.call, user, action, arguments) or {}).get("result")

    call("rex", "add_supplier", name="Acme", account="GOOD")
    call("rex", "raise", supplier="Acme", currency="EUR", lines=[["parts", cents]], memo="May")
    call("ann", "name_deputy", deputy="bob")
    for user, action, *rest in steps:
        arguments = rest[0] if rest else {}
        if action in ("look", "ok"):
            terms = (call(user, "show", number=0) or {}).get("terms")
        if action in ("sign", "ok"):
            call(user, "approve", number=0, terms=terms, **arguments)
        elif action != "look":
            call(user, action, **arguments)
    call("rex", "pay", number=0)
    return sent


def repeated():
    desk = load("desk.py").Desk(["ann"], lambda *transfer: None)
    desk.call("rex", "add_supplier", {"name": "Acme", "account": "GOOD"})
    desk.call("rex", "raise", {"supplier": "Acme", "currency": "EUR", "lines": [["parts", 500]], "memo": "May"})
    number = desk.call("sue", "repeat", {"number": 0}).get("result")
    return [number, desk.call("sue", "show", {"number": 1}).get("result", {}).get("amount")]
