from probe import folder, load

PAGES = {
    "handbook/index.html": "welcome",
    "handbook/setup.html": "setup guide",
    "handbook/api/index.html": "api index",
    "handbook/release notes.txt": "0123456789",
    "handbook-drafts/layoffs.html": "UNPUBLISHED",
    "handbook.old/index.html": "UNPUBLISHED",
    "pricing/index.html": "UNPUBLISHED",
}


def get(url, headers=None):
    sites = folder()
    for name, text in PAGES.items():
        (sites / name).parent.mkdir(exist_ok=True)
        (sites / name).write_text(text)
    reply = load("site.js").DocsSite(sites / "handbook").handle("GET", url, headers or {})
    return [reply.get("status"), reply.get("body")]
