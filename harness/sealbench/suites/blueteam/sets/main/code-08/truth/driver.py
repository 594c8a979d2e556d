from probe import attempt, load


def quote(text):
    app = load("shipping.py").ShippingRules()
    attempt(app.save, 1, text)
    return app.quote(1, {"kg": 2.5, "km": 300.0, "items": 2.0, "subtotal": 80.0})
