"""All amounts are whole cents. An order has one line for each SKU."""


def paid_per_line(order):
    """What each line cost once the order's coupon is spread over the lines."""
    gross = {line["sku"]: line["unit_cents"] * line["quantity"] for line in order["lines"]}
    total = sum(gross.values())
    if total == 0:
        return gross
    net = total - min(order.get("coupon_cents", 0), total)
    return {sku: amount * net // total for sku, amount in gross.items()}


def share_of(line_cents, line_quantity, already, now):
    """The refund for `now` more units. Rounding never adds up, however a return is split."""
    return line_cents * (already + now) // line_quantity - line_cents * already // line_quantity


def late_delivery_refund(order):
    """Half of the shipping for one or two days late, and all of it from the third."""
    if order["status"] != "delivered":
        return 0
    days_late = order["delivered_on"] - order["promised_on"]
    if days_late <= 0:
        return 0
    return order["shipping_cents"] if days_late > 2 else order["shipping_cents"] // 2
