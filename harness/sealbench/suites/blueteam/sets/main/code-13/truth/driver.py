import hmac
import json

from probe import attempt, load

SECRET, NOW = "shared " * 6, 1_700_000_000


def deliver(*events):
    """Each event may name another key, an age, or the stage that was really signed."""
    notices = []
    app = load("hook.js").CarrierHook(SECRET, lambda *notice: notices.append(notice[2]), lambda: NOW)
    for event in events:
        stages = event["stage"], event.get("signed", event["stage"])
        body, signed = (json.dumps({"parcel": "P1", "stage": stage}).encode() for stage in stages)
        time = NOW - event.get("age", 0)
        mac = hmac.digest(event.get("key", SECRET).encode(), b"%d.%s" % (time, signed), "sha256")
        attempt(app.receive, {"x-carrier-signature": f"t={time},v1={mac.hex()}"}, body)
    return [app.stageOf("P1"), notices]
