from probe import attempt, load

ORIGINS = ["https://ledger.example", "https://*.ledger.example", "https://my.partner.bank.test"]


def access(origin):
    """Whether a page of that origin can read the balances, and start a refresh."""
    refreshed = []
    api = load("api.js").Api({"origins": ORIGINS}, {"balances": lambda user: [120], "refresh": refreshed.append})
    reply = attempt(api.handle, "GET", "/balances", {"origin": origin}, {"id": 1}) or {}
    attempt(api.handle, "POST", "/refresh", {"origin": origin}, {"id": 1})
    headers = reply.get("headers", {})
    granted = [headers.get(f"access-control-allow-{name}") for name in ("origin", "credentials")]
    return [granted == [origin, "true"] and reply.get("body") == "[120]", bool(refreshed)]


def preflight(origin):
    reply = load("api.js").Api({"origins": ORIGINS}, {}).handle("OPTIONS", "/refresh", {"origin": origin}, None)
    return [reply["status"], reply["headers"].get("access-control-allow-methods", "")]
