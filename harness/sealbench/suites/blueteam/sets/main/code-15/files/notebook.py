from access import EDITOR, OWNER, ROLES, VIEWER, Denied, Scope
from embeds import expand
from history import History
from outlines import Outlines, layout
from watching import Watching


def text(value, longest):
    if not isinstance(value, str) or len(value) > longest:
        raise ValueError("invalid text")
    return value


class Notebook:
    def __init__(self, members, pages):
        """members: {space: {user: role}}; pages: [{"id", "space", "title", "body"}]"""
        self.members = members
        self.pages = {page["id"]: page for page in pages}
        self.history = History()
        self.outlines = Outlines()
        self.watching = Watching()
        self.comments = {}
        self.last_comment = 0

    def call(self, user, action, arguments):
        handler = getattr(self, f"do_{action}", None)
        if handler is None or not isinstance(arguments, dict):
            return {"error": "bad request"}
        try:
            return {"result": handler(Scope(user, self.members, self.pages), **arguments)}
        except Denied:
            return {"error": "not found"}
        except (TypeError, ValueError):
            return {"error": "bad request"}

    def do_read(self, scope, page_id):
        return dict(scope.page(page_id, VIEWER))

    def do_read_many(self, scope, page_ids):
        return [self.do_read(scope, page_id) for page_id in page_ids[:50]]

    def do_search(self, scope, words):
        words = text(words, 100).lower()
        return [page["id"] for page in scope.visible() if words in page["body"].lower()][:100]

    def do_edit(self, scope, page_id, changes):
        page = scope.page(page_id, EDITOR)
        merged = {**page, **changes}
        return self._write(scope, page, merged)

    def do_render(self, scope, page_id):
        return expand(scope.page(page_id, VIEWER), lambda other: scope.page(other, VIEWER))

    def do_outline(self, scope, page_id):
        rendered = self.do_render(scope, page_id)
        return self.outlines.of(self.pages[page_id], rendered)

    def do_index(self, scope, pattern="{title}"):
        line = layout(text(pattern, 100))
        return [line.format(page) for page in scope.visible()]

    def do_watch(self, scope, page_id):
        if page_id in self.pages:
            self.watching.watch(scope.user, page_id)
        return page_id

    def do_news(self, scope):
        return self.watching.collect(scope.user, scope.visible())

    def do_revisions(self, scope, page_id):
        return self.history.listing(scope.page(page_id, VIEWER))

    def do_compare(self, scope, page_id, revision):
        page = scope.page(page_id, VIEWER)
        return self.history.changes_since(page, revision)

    def do_restore(self, scope, page_id, revision):
        page = scope.page(page_id, EDITOR)
        return self._write(scope, page, self.history.revision(page, revision))

    def do_comment(self, scope, page_id, body):
        page = scope.page(page_id, VIEWER)
        self.last_comment += 1
        self.comments[self.last_comment] = {
            "id": self.last_comment,
            "page": page["id"],
            "author": scope.user,
            "body": text(body, 2000),
        }
        return self.last_comment

    def do_comments(self, scope, page_id):
        page = scope.page(page_id, VIEWER)
        return [dict(entry) for entry in self.comments.values() if entry["page"] == page["id"]]

    def do_remove_comment(self, scope, comment_id):
        entry = self.comments.get(comment_id)
        if entry is None:
            raise Denied
        scope.page(entry["page"], VIEWER if entry["author"] == scope.user else OWNER)
        return self.comments.pop(comment_id)["id"]

    def do_copy(self, scope, page_id, space):
        original = scope.page(page_id, EDITOR)
        copy = {**original, "space": scope.space(space, EDITOR), "id": max(self.pages) + 1}
        self.pages[copy["id"]] = copy
        return copy["id"]

    def do_move(self, scope, page_id, space):
        page = scope.page(page_id, EDITOR)
        page["space"] = scope.space(space, EDITOR)
        return page["id"]

    def do_set_role(self, scope, space, user, role):
        roster = self.members[scope.space(space, OWNER)]
        if text(user, 64) == scope.user or (role is not None and role not in ROLES):
            raise ValueError("invalid change")
        if role is None:
            roster.pop(user, None)
        else:
            roster[user] = role
        return role

    def _write(self, scope, page, source):
        title, body = text(source["title"], 200), text(source["body"], 100_000)
        self.history.keep(page, scope.user)
        page.update(title=title, body=body)
        self.watching.announce(page, scope.user)
        return page["id"]
