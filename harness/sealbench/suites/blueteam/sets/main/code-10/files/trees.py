class Trees:
    """A release with all that it needs. Needs exist before their users, so there is no cycle."""

    def __init__(self, catalog):
        self._catalog = catalog
        self._built = {}

    def forget(self):
        self._built.clear()

    def of(self, name, version, user):
        package = self._catalog.packages[name]
        if not package.shows_to(user):
            return {"name": name, "version": version}
        release = package.releases[version]
        key = (name, version, self._audience(package, release, user))
        if key not in self._built:
            self._built[key] = {
                "name": name,
                "version": version,
                "summary": release.summary,
                "needs": [self.of(*need, user) for need in release.needs],
            }
        return self._built[key]

    def _audience(self, package, release, user):
        involved = [package, *(self._catalog.packages[name] for name, _ in release.needs)]
        return user if any(each.private for each in involved) else None
