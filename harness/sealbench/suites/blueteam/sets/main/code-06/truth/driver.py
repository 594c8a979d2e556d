import gzip

from probe import attempt, folder, load


def search(query):
    root = folder()
    for project in ("web", "vault"):
        (root / project).mkdir()
    (root / "web/1.log").write_text("start\ncan't find $HOME --force\nend\n")
    (root / "web/2.log.gz").write_bytes(gzip.compress(b"one\nFAILED two\n"))
    (root / "vault/1.log").write_text("PRIVATE\n")
    text = query["text"].replace("ROOT", str(root))
    app = load("logsearch.js").LogSearch(root)
    found = attempt(app.search, ["web"], {"project": "web", "build": 1, **query, "text": text})
    return [[row["text"] for row in found or []], (root / "ran").exists()]
