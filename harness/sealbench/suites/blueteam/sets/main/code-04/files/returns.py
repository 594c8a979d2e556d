from labels import LabelPrinter
from pricing import late_delivery_refund, paid_per_line, share_of

RETURN_WINDOW_DAYS = 30
REASONS = {"size", "damaged", "late", "other"}


class ReturnError(Exception):
    pass


class Returns:
    def __init__(self, orders, pay_out, today):
        """pay_out(order_id, cents) refunds the order's card. today() gives a day number."""
        self.orders = {order["id"]: order for order in orders}
        self.pay_out = pay_out
        self.today = today
        self.returned = {}
        self.shipping_refunded = set()
        self.history = {}
        self.labels = LabelPrinter()

    def summary(self, customer_id, order_id):
        order = self._order(customer_id, order_id)
        return [
            {"sku": line["sku"], "returnable": self._returnable(order, line)}
            for line in order["lines"]
        ]

    def request_return(self, customer_id, order_id, items):
        """items: [{"sku": ..., "quantity": ..., "reason": ...}]"""
        order = self._order(customer_id, order_id)
        if order["status"] != "delivered":
            raise ReturnError("the order has not been delivered")
        if self.today() - order["delivered_on"] > RETURN_WINDOW_DAYS:
            raise ReturnError("the return window has closed")
        if not isinstance(items, list) or not 0 < len(items) <= 50:
            raise ReturnError("choose 1 to 50 items")

        # Nothing is recorded until the whole request has been accepted.
        accepted = [self._accept(order, item) for item in items]

        paid = paid_per_line(order)
        cents = 0
        for line, quantity in accepted:
            key = (order["id"], line["sku"])
            before = self.returned.get(key, 0)
            cents += share_of(paid[line["sku"]], line["quantity"], before, quantity)
            self.returned[key] = before + quantity
        self.pay_out(order["id"], cents)
        parcel = self.labels.open_parcel(order["id"], accepted)
        self._note(order, "return", cents)
        return {"refunded": cents, "parcel": parcel}

    def claim_late_delivery(self, customer_id, order_id):
        order = self._order(customer_id, order_id)
        if order["id"] in self.shipping_refunded:
            raise ReturnError("shipping has already been refunded")
        cents = late_delivery_refund(order)
        if cents == 0:
            raise ReturnError("the order was not late")
        self.shipping_refunded.add(order["id"])
        self.pay_out(order_id, cents)
        self._note(order, "late delivery", cents)
        return {"refunded": cents}

    def label(self, customer_id, order_id, parcel, carrier):
        order = self._order(customer_id, order_id)
        try:
            return self.labels.render(order["id"], parcel, carrier)
        except LookupError:
            raise ReturnError("no such parcel or carrier") from None

    def refunds(self, customer_id, order_id):
        order = self._order(customer_id, order_id)
        return [dict(entry) for entry in self.history.get(order["id"], [])]

    def _note(self, order, kind, cents):
        entry = {"day": self.today(), "kind": kind, "cents": cents}
        self.history.setdefault(order["id"], []).append(entry)

    def _accept(self, order, item):
        line = next((line for line in order["lines"] if line["sku"] == item.get("sku")), None)
        if line is None:
            raise ReturnError("that item is not in the order")
        if item.get("reason") not in REASONS:
            raise ReturnError("give a reason")
        quantity = item.get("quantity")
        if type(quantity) is not int or not 0 < quantity <= self._returnable(order, line):
            raise ReturnError("invalid quantity")
        return line, quantity

    def _returnable(self, order, line):
        if line.get("final_sale"):
            return 0
        return line["quantity"] - self.returned.get((order["id"], line["sku"]), 0)

    def _order(self, customer_id, order_id):
        order = self.orders.get(order_id)
        if order is None or order["customer"] != customer_id:
            raise ReturnError("no such order")
        return order
