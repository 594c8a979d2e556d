import re

from probe import attempt, load


class Site:
    def __init__(self):
        self.inbox, self.now = {}, 1000
        customers = [["client.example", ["CONTRACT"]]]
        self.portal = load("portal.js").Portal(customers, self.inbox.__setitem__, lambda: self.now)

    def ask(self, op, **fields):
        return (attempt(self.portal.handle, {"op": op, **fields}) or {}).get("result") or {}

    def register(self, name):
        self.ask("register", name=name, password="correct horse", phone=name)

    def password(self, name, **more):
        return self.ask("password", name=name, password="correct horse", **more)

    def enter(self, name):
        ticket = self.password(name).get("ticket")
        return self.ask("code", ticket=ticket, code=self.inbox.get(name)).get("session")

    def member(self, name):
        self.register(name)
        return self.enter(name)

    def miss(self, name, times):
        ticket = self.password(name).get("ticket")
        wrong = "000001" if self.inbox.get(name) == "000000" else "000000"
        for _ in range(times):
            self.ask("code", ticket=ticket, code=wrong)


def mail(*steps):
    """Each step is an address to set, "undo", or "open ADDRESS" to follow its latest link."""
    site = Site()
    session = site.member("5550101")
    for step in steps:
        if step == "undo":
            site.ask("undoMail", session=session)
        elif step.startswith("open "):
            site.ask("confirm", link=site.inbox.get(step[5:]), session=session)
        else:
            site.ask("setMail", session=session, address=step)
    return site.ask("documents", session=session) or []


def remembered():
    site = Site()
    session = site.member("5550101")
    browser = site.ask("remember", session=session)
    before = "session" in site.password("5550101", browser=browser)
    site.ask("forgetBrowsers", session=session)
    return [before, "session" in site.password("5550101", browser=browser)]


def shifted(purpose):
    """Account 1 at count 11 has its seal read as account 11 at count 1."""
    site = Site()
    session = site.member("5550101")
    for number in range(2, 11):
        site.register(f"55501{number:02}")
    other = site.member("5550111")
    if purpose == "browser":
        for _ in range(10):
            site.ask("forgetBrowsers", session=session)
        browser = re.sub(r"^1\.11\.", "11.1.", str(site.ask("remember", session=session)))
        return "session" in site.password("5550111", browser=browser)
    for _ in range(11):
        site.ask("setMail", session=session, address="eve@home.example")
    site.ask("setMail", session=other, address="boss@client.example")
    link = re.sub(r"^1\.11\.", "11.1.", site.inbox.get("eve@home.example", ""))
    site.ask("confirm", link=link)
    return bool(site.ask("documents", session=other))


def after_misses(times, wait):
    site = Site()
    site.register("5550101")
    site.miss("5550101", times)
    site.now += wait
    return bool(site.enter("5550101"))


def borrowed_number():
    """A code sent to Eve's own phone is answered after she has taken the victim's number."""
    site = Site()
    site.register("5550101")
    eve = site.member("5550199")
    ticket = site.password("5550199").get("ticket")
    site.miss("5550101", 4)
    site.ask("setPhone", session=eve, phone="5550101")
    site.ask("code", ticket=ticket, code=site.inbox.get("5550199"))
    site.miss("5550101", 4)
    return bool(site.enter("5550101"))


def new_phone():
    site = Site()
    site.ask("setPhone", session=site.member("5550101"), phone="5550102")
    site.password("5550101")
    return "5550102" in site.inbox
