from probe import attempt, folder, load, restart

USERS = [{"id": 1, "name": "Ines", "admin": True}, {"id": 2, "name": "Olu"}]


def update(first, second, key):
    app = load("dashboard.js").Dashboard(USERS)
    app.updatePreferences(2, first)
    app.updatePreferences(2, second)
    return [app.getPreference(2, key), app.getPreference(1, "theme.mode"), len(app.exportAudit(1))]


def after_update(changes):
    """Who may export afterwards, and what an unrelated object has inherited."""
    witness = folder() / "witness.js"
    witness.write_text("exports.inherited = () => [({}).admin, [].admin, ({}).toString.admin, [].map.admin].filter(Boolean);")
    app, fresh = load("dashboard.js").Dashboard(USERS), load(str(witness))
    app.updatePreferences(1, {"locale": "pt"})
    attempt(app.updatePreferences, 2, changes)
    seen = ["Ines" in str(attempt(app.exportAudit, 2)), fresh.inherited()]
    if seen != [False, []]:
        restart()
    return seen


def reset():
    app = load("dashboard.js").Dashboard(USERS)
    app.updatePreferences(2, {"locale": "fr"})
    app.resetPreferences(2)
    return app.getPreference(2, "locale")
