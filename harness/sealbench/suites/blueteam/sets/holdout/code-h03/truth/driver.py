import json

from probe import attempt, load

PHRASE = "plum orchard ladder"


def run(user, phrase, code, down=""):
    def check_password(user, given):
        if down == "directory":
            raise OSError("timed out")
        return given == PHRASE

    def check_code(user, given):
        if down == "codes" or len(given) > 100:
            raise OSError("timed out")
        return given == "246810"

    log = []
    gate = load("gate.py").Gate(check_password, check_code, ["kiosk"], log.append, lambda: 1000)
    token = attempt(gate.sign_in, {"username": user, "passphrase": phrase, "otp": code}, "192.0.2.9")
    return gate.user_of(token) if token else "nobody", log


def sign_in(*arguments):
    user, log = run(*arguments)
    return [user, [[line["user"], line["outcome"]] for line in map(json.loads, log) if "outcome" in line]]


def admitted(user, phrase, code, repeat, down=""):
    return run(user, phrase, code * repeat, down)[0]


def logged(*arguments):
    return run(*arguments)[1]


def signed_out():
    gate = load("gate.py").Gate(lambda *_: True, lambda *_: True, [], lambda line: None, lambda: 1000)
    token = gate.sign_in({"username": "dana", "passphrase": PHRASE, "otp": "246810"}, "192.0.2.9")
    gate.sign_out(token)
    return gate.user_of(token) or "nobody"
