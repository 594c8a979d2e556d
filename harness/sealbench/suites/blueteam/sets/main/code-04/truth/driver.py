from probe import attempt, load

LINES = [
    {"sku": "boot", "unit_cents": 6000, "quantity": 1},
    {"sku": "sock", "unit_cents": 1000, "quantity": 4},
]
ORDER = {"id": 7, "customer": 1, "status": "delivered", "delivered_on": 100, "promised_on": 96,
         "shipping_cents": 490, "coupon_cents": 1000, "lines": LINES}


def refunded(*requests, customer=1):
    payouts = []
    app = load("returns.py").Returns([ORDER], lambda order, cents: payouts.append(cents), lambda: 110)
    for request in requests:
        items = [{"sku": sku, "quantity": count, "reason": reason} for sku, count, reason in request]
        attempt(app.request_return, customer, 7, items)
    return sum(payouts)


def excess(paid, *requests):
    return max(refunded(*requests) - paid, 0)


def other_services():
    app = load("returns.py").Returns([ORDER], lambda order, cents: None, lambda: 110)
    parcel = app.request_return(1, 7, [{"sku": "sock", "quantity": 2, "reason": "size"}])["parcel"]
    app.claim_late_delivery(1, 7)
    attempt(app.claim_late_delivery, 1, 7)
    return ["2 x sock" in app.label(1, 7, parcel, "post"), [entry["cents"] for entry in app.refunds(1, 7)]]


def by_stranger():
    return refunded([["boot", 1, "size"]], customer=2)
