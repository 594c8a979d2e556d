import math

from formula import FormulaError, compile_formula, evaluate

DEFAULT = "4.9 + 0.8 * ceil(kg)"
CAP = 500.0
SAMPLE = {"kg": 1.0, "km": 100.0, "items": 1.0, "subtotal": 20.0}


class ShippingRules:
    def __init__(self):
        self.default = compile_formula(DEFAULT)
        self.formulas = {}

    def save(self, seller_id, text):
        """Store the formula, and return its price for a sample parcel."""
        code = compile_formula(text)
        preview = self._cents(code, SAMPLE)
        self.formulas[seller_id] = code
        return preview

    def quote(self, seller_id, parcel):
        try:
            return self._cents(self.formulas.get(seller_id, self.default), parcel)
        except FormulaError:
            return self._cents(self.default, parcel)

    def _cents(self, code, parcel):
        price = evaluate(code, parcel)
        if not math.isfinite(price):
            raise FormulaError("the result is not a number")
        return round(min(max(price, 0.0), CAP) * 100)
