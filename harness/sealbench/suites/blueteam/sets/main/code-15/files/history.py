from itertools import count

from access import Denied

KEPT = 50


class History:
    def __init__(self):
        self._numbers = count(1)
        self._by_page = {}

    def keep(self, page, replaced_by):
        kept = self._by_page.setdefault(page["id"], {})
        kept[next(self._numbers)] = {**page, "replaced_by": replaced_by}
        if len(kept) > KEPT:
            del kept[min(kept)]

    def listing(self, page):
        kept = self._by_page.get(page["id"], {})
        return [{"revision": number, "replaced_by": old["replaced_by"]} for number, old in kept.items()]

    def revision(self, page, number):
        try:
            return self._by_page[page["id"]][number]
        except KeyError:
            raise Denied from None

    def changes_since(self, page, number):
        old = self.revision(page, number)["body"].splitlines()
        new = page["body"].splitlines()
        old_lines, new_lines = set(old), set(new)
        return {
            "removed": [line for line in old if line not in new_lines],
            "added": [line for line in new if line not in old_lines],
        }
