import json

MASKED = ("password", "otp", "token", "secret")
MAX_VALUE = 200


def scrub(value):
    if isinstance(value, dict):
        return {
            key[:40]: "***" if key.lower() in MASKED else scrub(item)
            for key, item in list(value.items())[:20]
        }
    return str(value)[:MAX_VALUE]


class Audit:
    """One JSON object on each line."""

    def __init__(self, write, now):
        self.write = write
        self.now = now

    def record(self, outcome, user, client, **details):
        self._line({"outcome": outcome, "user": user, "client": client, **details})

    def service_down(self, service):
        self._line({"alert": "service down", "service": service})

    def _line(self, fields):
        self.write(json.dumps({"time": int(self.now()), **scrub(fields)}))
