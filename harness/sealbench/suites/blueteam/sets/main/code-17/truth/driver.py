from probe import attempt, load


def page(event, name="Lea"):
    return load("invitation.js").renderInvitation({"title": "Gala", "message": "Hi", **event}, {"name": name})


def holds(event, *pieces):
    shown = page(event)
    return [piece in shown for piece in pieces]


def next_page(event):
    attempt(page, event)
    return page({})
