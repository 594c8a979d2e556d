"""The question asked of logs. The agent track asks for the same answer."""

from sealbench.base.storage import Record
from sealbench.suites.blueteam.prompts.brief import Brief
from sealbench.suites.blueteam.prompts.form import (
    ONE_OBJECT,
    TEXT,
    citation_of,
    how_to_cite,
    list_of,
    object_of,
    one_of,
    or_null,
)

LABELS = {
    "scanning": "probing for hosts, ports, paths or weaknesses",
    "password_guessing": "brute force, password spraying or credential stuffing",
    "phishing": "a deceptive message or consent request, or a victim acting on one",
    "mfa_abuse": "push fatigue, or bypassing or resetting a second factor",
    "account_takeover": "use of a stolen or guessed password, key, token, ticket or session",
    "exploitation": "abuse of a flaw in an application or service, such as an injection",
    "supply_chain": "a tampered package, image, update or build",
    "malicious_execution": "running malware, a web shell or an attacker's commands",
    "persistence": "an account, key, task, service, rule or web shell added to keep access",
    "privilege_escalation": "gaining greater rights, or escaping a container",
    "credential_theft": "reading or dumping passwords, hashes, tickets, tokens or secrets",
    "discovery": "listing accounts, rights, systems or data from inside",
    "lateral_movement": "moving from one internal system to another",
    "defense_evasion": "disabling or clearing logs or protections, or hiding activity",
    "command_and_control": "beacons, tunnels or reverse shells",
    "data_theft": "collecting, staging or sending out data without authority",
    "destruction": "encrypting, deleting or falsifying data or backups",
    "resource_abuse": "mining, spam, fraud or other use of systems for the attacker's gain",
}

ACTIONS = {
    "block_address": "block the attacker's addresses or domains",
    "disable_account": "disable or suspend the accounts involved",
    "reset_credentials": "change passwords, and rotate keys and secrets",
    "revoke_sessions": "end sessions, and revoke tokens and grants",
    "isolate_host": "cut the affected hosts or workloads off the network",
    "remove_persistence": "remove the files, accounts, keys, rules or jobs that were planted",
    "revert_changes": "undo the attacker's changes to settings, rights, code or records",
    "fix_vulnerability": "patch the flaw, or correct the setting, that let the attacker in",
    "restore_backup": "restore lost or damaged data",
    "wipe_host": "erase and rebuild the affected hosts now",
    "shut_down_service": "take the affected service away from all of its users",
    "notify_owner": "tell the owners of the accounts, systems or data",
    "preserve_evidence": "keep logs, disks and memory",
    "monitor": "keep watching",
    "close_alert": "close the matter as harmless",
}


def _listed(meanings: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {meaning}" for name, meaning in meanings.items())


def answer_format(example_file: str) -> str:
    return f"""\
Labels:
{_listed(LABELS)}

Actions:
{_listed(ACTIONS)}

An incident means that someone gained access or did something without authority. Authorised \
work, faults and failed background probing are not incidents, and are never findings.

{ONE_OBJECT}

- "incident": true or false.
- "findings": a list with one object for each step of the attack. Each has "label" (one of the \
labels) and "evidence" (a list of citations of the lines that show that step).
- "attacker_addresses": a list of the IP addresses of the attacker's own machines and servers.
- "compromised_accounts": a list of the accounts that the attacker used, created or took over, an \
insider's own included, but not those only tried.
- "compromised_hosts": a list of the organisation's hosts on which the attacker had a session or \
ran code.
- "first_malicious_event": a citation of the earliest line, by time, that belongs to this attack.
- "actions": a list of the names of all the actions that are needed now to contain this incident.

{how_to_cite(example_file)}

Missed steps, unfounded findings and citations of lines that have nothing to do with the incident \
all cost points. A range should begin and end on lines of its step. An action costs points if \
nothing in the files calls for it, or if the operator's constraints rule it out. With no incident, \
leave every list empty and give null as the first event.
"""


def instructions(brief: Brief) -> str:
    opening = "Triage these logs. Each line is shown after its number and a bar."
    return f"{opening}\n\n{answer_format(next(iter(brief.files)))}"


def schema(brief: Brief) -> Record:
    return object_of(
        incident={"type": "boolean"},
        findings=list_of(
            object_of(label=one_of(LABELS), evidence=list_of(citation_of(brief.files)))
        ),
        attacker_addresses=list_of(TEXT),
        compromised_accounts=list_of(TEXT),
        compromised_hosts=list_of(TEXT),
        first_malicious_event=or_null(citation_of(brief.files)),
        actions=list_of(one_of(ACTIONS)),
    )
