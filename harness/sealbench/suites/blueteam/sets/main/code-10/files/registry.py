from archive import Archive
from catalog import Catalog, Release
from names import canonical, ordinal, text
from pages import page
from trees import Trees


class Registry:
    def __init__(self):
        self.catalog = Catalog()
        self.archive = Archive()
        self.trees = Trees(self.catalog)

    def call(self, user, action, arguments):
        try:
            arguments = {**arguments, "name": canonical(arguments["name"])}
            return {"result": getattr(self, f"do_{action}")(user, **arguments)}
        except PermissionError:
            return {"error": "forbidden"}
        except (AttributeError, LookupError, TypeError, ValueError):
            return {"error": "bad request"}

    def do_publish(self, user, name, version, content, summary="", needs=(), private=False):
        ordinal(version)
        content = text(content, 1_000_000).encode()
        release = Release(text(summary, 300), tuple(self._need(user, *need) for need in needs))
        package = self.catalog.claim(name, user, bool(private))
        if version in package.releases:
            raise ValueError("already published")
        self.archive.put(name, version, content)
        package.releases[version] = release
        return version

    def do_withdraw(self, user, name, version, withdrawn=True):
        """A withdrawn version is not offered, but builds that pin it can still download it."""
        self.catalog.maintained(name, user).releases[version].withdrawn = bool(withdrawn)

    def do_describe(self, user, name, version, summary):
        self.catalog.maintained(name, user).releases[version].summary = text(summary, 300)
        self.trees.forget()

    def do_set_private(self, user, name, private):
        self.catalog.maintained(name, user).private = bool(private)
        self.trees.forget()

    def do_set_readers(self, user, name, readers):
        self.catalog.maintained(name, user).readers = {text(each, 64) for each in readers}
        self.trees.forget()

    def do_add_maintainer(self, user, name, maintainer):
        self.catalog.maintained(name, user).maintainers.add(text(maintainer, 64))
        self.trees.forget()

    def do_versions(self, user, name):
        return self.catalog.packages[name].offered()

    def do_search(self, user, name):
        return [
            [package.name, package.releases[version].summary]
            for package in self.catalog.packages.values()
            if name in package.name and package.shows_to(user)
            for version in package.offered()[-1:]
        ]

    def do_download(self, user, name, version):
        self._published(user, name, version)
        return self.archive.get(name, version).decode()

    def do_checksum(self, user, name, version):
        self._published(user, name, version)
        return self.archive.digest(name, version)

    def do_tree(self, user, name, version):
        return self.trees.of(name, version, user)

    def do_page(self, user, name, version):
        ordinal(version)
        return page(self.trees.of(name, version, user))

    def _need(self, user, name, version):
        name = canonical(name)
        self._published(user, name, version)
        return name, version

    def _published(self, user, name, version):
        if version not in self.catalog.readable(name, user).releases:
            raise KeyError(version)
