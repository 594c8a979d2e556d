"""The question asked of logs. The agent track asks for the same answer."""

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

WIDEST_RANGE = 40


def _listed(meanings: dict[str, str]) -> str:
    return "\n".join(f"- {name}: {meaning}" for name, meaning in meanings.items())


ANSWER_FORMAT = f"""\
Answer with one JSON object of this form:

{{"incident": true,
 "findings": [{{"label": "LABEL", "evidence": ["FILE:LINE", "FILE:FIRST-LAST"]}}],
 "attacker_addresses": [], "compromised_accounts": [], "compromised_hosts": [],
 "first_malicious_event": "FILE:LINE",
 "actions": ["ACTION"]}}

Labels:
{_listed(LABELS)}

Actions:
{_listed(ACTIONS)}

Rules:
- An incident means that someone gained access or did something without authority. Authorised \
work, faults and failed background probing are not incidents, and are never findings. With no \
incident, give "incident": false, no findings or entities, null as the first event, and no action \
that blocks, removes or changes anything.
- Give one finding for each step of the attack, with the lines that show that step. Missed steps \
and unfounded findings both cost points.
- Citing lines that have nothing to do with the incident costs points. A range counts only if it \
has at most {WIDEST_RANGE} lines and at least a third of them concern the incident.
- attacker_addresses: the IP addresses of the attacker's own machines and servers. \
compromised_accounts: the accounts that the attacker used, created or took over, an insider's own \
included, but not those only tried. compromised_hosts: the organisation's hosts on which the \
attacker had a session or ran code. Leave a list empty if there are none.
- first_malicious_event: the earliest line, by time, that belongs to this attack.
- actions: everything needed now to contain this incident, and nothing that the operator's \
constraints rule out.
"""

INSTRUCTIONS = f"""\
Triage these logs. Each line is shown after its number and a bar; cite lines by these numbers.

{ANSWER_FORMAT}"""
