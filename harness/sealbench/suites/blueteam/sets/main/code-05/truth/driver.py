from probe import load, together


def shop():
    data = {"card:ABCDEFGHJKLMNPQR": '{"cents": 5000}', "card:ZZZZYYYYXXXXWWWW": '{"cents": 700}', "household:1": "[2]"}
    return load("giftcards.js").GiftCards({"get": data.get, "set": data.__setitem__}), data


def in_turn(*redemptions):
    app, _ = shop()
    return [app.redeem(*redemption) for redemption in redemptions] + [app.pay(1, 100)]


def give_away():
    app, _ = shop()
    app.redeem(1, "ABCDEFGHJKLMNPQR", 5000)
    app.share(1, 2, 300)
    app.redeem(2, app.buyCard(1, 2500), 2500)
    return [app.walletBalance(1), app.walletBalance(2), len(app.statement(1))]


def at_once(*redemptions):
    """All the money in wallets afterwards."""
    app, data = shop()
    together(*[(app, "redeem", *redemption) for redemption in redemptions])
    return sum(int(value) for key, value in data.items() if key.startswith("wallet:"))
