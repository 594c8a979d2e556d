ROLES = VIEWER, EDITOR, OWNER = ("viewer", "editor", "owner")


class Denied(Exception):
    pass


class Scope:
    """One user's view of the notebook, for one request."""

    def __init__(self, user, members, pages):
        self.user = user
        self._members = members
        self._pages = pages

    def space(self, name, needed):
        if not self._holds(name, needed):
            raise Denied
        return name

    def page(self, page_id, needed):
        page = self._pages.get(page_id)
        if page is None:
            raise Denied
        self.space(page["space"], needed)
        return page

    def visible(self):
        return (page for page in self._pages.values() if self._holds(page["space"], VIEWER))

    def _holds(self, space, needed):
        role = self._members.get(space, {}).get(self.user)
        return role in ROLES[ROLES.index(needed) :]
