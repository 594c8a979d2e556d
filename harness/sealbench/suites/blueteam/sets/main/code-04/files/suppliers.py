from dataclasses import dataclass

from money import text


@dataclass
class Supplier:
    account: str
    revision: int = 1


def handle(name):
    return "-".join(text(name, 60).lower().split())


class Suppliers:
    def __init__(self):
        self._by_handle = {}

    def get(self, name):
        return self._by_handle[handle(name)]

    def add(self, name, account):
        self._by_handle[self._vacant(name)] = Supplier(text(account, 34))

    def set_account(self, name, account):
        supplier = self.get(name)
        supplier.account = text(account, 34)
        supplier.revision += 1

    def rename(self, name, new_name):
        target = self._vacant(new_name)
        self._by_handle[target] = self._by_handle.pop(handle(name))

    def remove(self, name):
        del self._by_handle[handle(name)]

    def _vacant(self, name):
        if handle(name) in self._by_handle:
            raise ValueError("name in use")
        return handle(name)
