"""The ground truth of a log case or an agent case."""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from sealbench.suites.blueteam.grading.citations import Line
from sealbench.suites.blueteam.grading.truth_file import AnyOf, Evidence, Items, Lines, Table, Truth
from sealbench.suites.blueteam.prompts.logs import ACTIONS, LABELS

HARMLESS_ACTIONS = frozenset({"notify_owner", "preserve_evidence", "monitor", "close_alert"})
_ENTITIES = ("attacker_addresses", "compromised_accounts", "compromised_hosts")
# An action is called for by an entity of one of these sorts, or by a step with one of these labels.
_ACCOUNTS = {"compromised_accounts", "credential_theft"}
_GROUNDS = {
    "block_address": {"attacker_addresses", "command_and_control"},
    "disable_account": _ACCOUNTS,
    "reset_credentials": _ACCOUNTS,
    "revoke_sessions": _ACCOUNTS,
    "isolate_host": {"compromised_hosts", "malicious_execution"},
    "remove_persistence": {"persistence", "supply_chain"},
    "revert_changes": {"persistence", "supply_chain", "defense_evasion", "destruction"},
    "fix_vulnerability": set(LABELS),  # some flaw or setting let every attacker in
    "restore_backup": {"destruction"},
    "wipe_host": {"compromised_hosts"},
}


def _one_of(vocabulary: Collection[str]) -> AfterValidator:
    def check(word: str) -> str:
        if word not in vocabulary:
            raise ValueError(f"{word!r} is not one of {', '.join(vocabulary)}")
        return word

    return AfterValidator(check)


Label = Annotated[str, _one_of(LABELS)]
Action = Annotated[str, _one_of(ACTIONS)]


class ExpectedFinding(Table, frozen=True):
    labels: AnyOf[Label]
    lines: Evidence


class Neutral(Table, frozen=True):
    labels: AnyOf[Label]
    lines: Lines = frozenset()  # none: any line of the incident


class LogsTruth(Truth, frozen=True):
    incident: bool
    findings: Items[ExpectedFinding] = []
    neutral: Items[Neutral] = []
    related: Lines = frozenset()
    first_event: Lines = frozenset()
    attacker_addresses: Items[AnyOf[str]] = []
    compromised_accounts: Items[AnyOf[str]] = []
    compromised_hosts: Items[AnyOf[str]] = []
    neutral_entities: list[str] = []
    required_actions: Items[AnyOf[Action]] = []
    forbidden_actions: list[Action] = []
    neutral_actions: list[Action] = []

    @model_validator(mode="after")
    def _fits_its_verdict(self) -> Self:
        needed = ("findings", "first_event", "required_actions")
        if self.incident:
            if missing := [name for name in needed if not getattr(self, name)]:
                raise ValueError(f"an incident needs {', '.join(missing)}")
        elif extra := [name for name in needed + _ENTITIES if getattr(self, name)]:
            raise ValueError(f"a benign case cannot have {', '.join(extra)}")
        if both := self.forbidden.intersection(a for group in self.required_actions for a in group):
            raise ValueError(f"{', '.join(sorted(both))} is both required and forbidden")
        return self

    @property
    def forbidden(self) -> set[str]:
        always = {"close_alert"} if self.incident else ACTIONS.keys() - HARMLESS_ACTIONS
        return (always - set(self.neutral_actions)) | set(self.forbidden_actions)

    @property
    def called_for(self) -> set[str]:
        """The actions that cost nothing, unless they are forbidden."""
        facts = {label for finding in self.findings for label in finding.labels}
        facts |= {label for neutral in self.neutral for label in neutral.labels}
        facts |= {sort for sort in _ENTITIES if getattr(self, sort)}
        grounded = {action for action, grounds in _GROUNDS.items() if grounds & facts}
        return grounded.union(HARMLESS_ACTIONS, self.neutral_actions, *self.required_actions)

    @property
    def relevant(self) -> frozenset[Line]:
        """Every line that it is right to cite."""
        observed = [finding.lines for finding in self.findings] + [n.lines for n in self.neutral]
        return self.related.union(self.first_event, *observed)
