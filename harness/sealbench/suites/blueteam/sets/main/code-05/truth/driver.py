import base64
import hashlib
import hmac
import json
import string

from probe import attempt, load

ALPHABET = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
READ = {"op": "read", "series": "cpu"}


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def issued_earlier(**wire):
    body = encoded(json.dumps({"p": "shop", **wire}, separators=(",", ":")).encode())
    return f"{body}.{encoded(hmac.digest(b'key', body.encode(), hashlib.sha256))}"


def start():
    now = [1000]
    service = load("service.js").Service("key", lambda: now[0])

    def ask(token, request):
        return (attempt(service.handle, token, request) or {}).get("result")

    root = issued_earlier(n="root")
    ask(root, {"op": "write", "series": "cpu", "value": 4711})
    return service, ask, root, now


def derived(grant, wanted, wait):
    service, ask, _, now = start()
    child = ask(service.issue({"project": "shop", **grant}), {"op": "derive", **wanted})
    now[0] += wait
    return ask(child, READ) or "refused"


def revoked(step, through_child):
    _, ask, root, _ = start()
    token = ask(root, {"op": "derive"})
    used = token[:-1] + ALPHABET[ALPHABET.index(token[-1]) ^ step]
    if through_child:
        used = ask(used, {"op": "derive"})
    ask(root, {"op": "revoke", "token": token})
    return ask(used, READ) or "refused"


def sibling():
    _, ask, root, _ = start()
    first, second = (ask(root, {"op": "derive"}) for _ in range(2))
    return [ask(root, {"op": "revoke", "token": first}), ask(second, READ), ask(root, READ)]


def summary():
    _, ask, root, _ = start()
    return [ask(root, {"op": "list"}), ask(root, {"op": "total", "reducer": "sum"})]
