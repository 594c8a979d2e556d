from probe import attempt, load

START = 1_700_000_000
EMAILS = {1: "kim@mission.example", 4: "ada@mission.example", 12: "eve@mail.test", 417: "rob@mail.test"}
PASSWORD = "a long new phrase"


def site():
    rows = [{"id": n, "email": e, "disabled": False, "password_changed": 0} for n, e in EMAILS.items()]
    mail, clock = [], [START]
    app = load("reset.py").PasswordReset(rows, b"k" * 32, lambda *m: mail.append(m), lambda: clock[0], str.upper)
    return app, mail, clock


def token_in(mail):
    return mail[-1][1].split("token=")[1].split()[0]


def reset(email, wait=60, times=1):
    app, mail, clock = site()
    app.request_reset(email)
    clock[0] += wait
    done = [attempt(app.complete_reset, token_in(mail), PASSWORD) for _ in range(times)]
    return [mail[0][0].lower(), [account or "refused" for account in done]]


def misdirected(email):
    app, mail, _ = site()
    attempt(app.request_reset, email)
    return [address for address, _ in mail if not address.isascii()]


def shifted(own, victim):
    """Move the last digits of one's own id to the front of the expiry time."""
    app, mail, _ = site()
    app.request_reset(EMAILS[own])
    rest = token_in(mail).removeprefix(f"{own}.")
    forged = f"{victim}.{str(own).removeprefix(str(victim))}{rest}"
    return attempt(app.complete_reset, forged, PASSWORD) == victim
