class Roster:
    """Each approver has a seat, which a deputy may also fill."""

    def __init__(self, approvers):
        self._approvers = frozenset(approvers)
        self._deputies = {}
        self._covering = set()

    def name_deputy(self, approver, deputy):
        if approver not in self._approvers:
            raise PermissionError
        self._deputies[approver] = deputy
        self._covering.discard(approver)

    def cover(self, deputy, approver, active):
        if self._deputies.get(approver) != deputy:
            raise PermissionError
        (self._covering.add if active else self._covering.discard)(approver)

    def fills(self, person, seat):
        if seat not in self._approvers:
            return False
        return person == seat or (seat in self._covering and self._deputies[seat] == person)
