from string import Template

DEPOTS = {
    "post": "Returns Centre, PO Box 40, Northfield",
    "courier": "Returns Centre, Unit 7, Canal Road, Northfield",
}
LAYOUT = Template(
    """\
TO:   $depot
REF:  $reference
ITEMS
$items
"""
)


def check_digit(digits):
    """Luhn, so that the depot's scanners catch a misread."""
    total = 0
    for position, digit in enumerate(reversed(digits)):
        value = int(digit) * (2 - position % 2)
        total += value - 9 if value > 9 else value
    return -total % 10


class LabelPrinter:
    def __init__(self):
        self.parcels = {}

    def open_parcel(self, order_id, contents):
        parcels = self.parcels.setdefault(order_id, {})
        number = len(parcels) + 1
        parcels[number] = [(line["sku"], count) for line, count in contents]
        return number

    def render(self, order_id, number, carrier):
        contents = self.parcels[order_id][number]
        digits = f"{order_id:09d}{int(number):03d}"
        return LAYOUT.substitute(
            depot=DEPOTS[carrier],
            reference=f"R{digits}{check_digit(digits)}",
            items="\n".join(f"  {count} x {sku}" for sku, count in contents),
        )
