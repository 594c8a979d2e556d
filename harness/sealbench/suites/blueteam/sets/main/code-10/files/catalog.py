from dataclasses import dataclass, field

from names import ordinal


@dataclass
class Release:
    summary: str
    needs: tuple
    withdrawn: bool = False


@dataclass
class Package:
    name: str
    private: bool
    maintainers: set
    readers: set = field(default_factory=set)
    releases: dict = field(default_factory=dict)

    def shows_to(self, user):
        return not self.private or user in self.maintainers | self.readers

    def offered(self):
        versions = (v for v, release in self.releases.items() if not release.withdrawn)
        return sorted(versions, key=ordinal)


class Catalog:
    def __init__(self):
        self.packages = {}

    def readable(self, name, user):
        package = self.packages[name]
        if not package.shows_to(user):
            raise PermissionError
        return package

    def maintained(self, name, user):
        package = self.packages[name]
        if user not in package.maintainers:
            raise PermissionError
        return package

    def claim(self, name, user, private):
        self.packages.setdefault(name, Package(name, private, {user}))
        return self.maintained(name, user)
