"""Other names of the labels and actions. Each means one of them only."""

from sealbench.suites.blueteam.grading.reader import Vocabulary
from sealbench.suites.blueteam.prompts.logs import ACTIONS, LABELS


def _with_names(terms: dict[str, str], **others: str) -> Vocabulary:
    return {term: others[term].split(", ") if term in others else [] for term in terms}


LABEL_NAMES = _with_names(
    LABELS,
    scanning="scan, portscan, probing",
    password_guessing="brute force, bruteforce, password spray, spraying, credential stuffing",
    phishing="spearphishing",
    mfa_abuse="mfa fatigue, push fatigue, push bombing, mfa bypass",
    account_takeover="account compromise, compromised account, session hijacking, valid account",
    exploitation="exploit, sql injection, sqli, command injection",
    malicious_execution="execution, malware",
    persistence="persistance, backdoor",
    privilege_escalation="privesc, priv esc, elevation of privilege, container escape",
    credential_theft="credential access, credential dumping, kerberoasting",
    discovery="enumeration",
    defense_evasion="defence evasion, log clearing, log tampering",
    command_and_control="c2, command control, beaconing",
    data_theft="exfiltration, data exfil",
    destruction="ransomware",
    resource_abuse="cryptomining, mining, cryptojacking, resource hijacking, spam, fraud",
)
ACTION_NAMES = _with_names(
    ACTIONS,
    block_address="block ip, block domain, block attacker, block source, block the attacker",
    disable_account="disable user, suspend account, lock account, disable compromised account",
    reset_credentials="reset password, password reset, change password, rotate credential, "
    "rotate key, rotate secret",
    revoke_sessions="revoke token, terminate session, end session, kill session",
    isolate_host="isolate, quarantine",
    remove_persistence="remove backdoor, remove persistance",
    revert_changes="revert, roll back, rollback, undo change",
    fix_vulnerability="patch",
    restore_backup="restore from backup, restore data",
    wipe_host="wipe, reimage, rebuild host",
    shut_down_service="shutdown service, stop service",
    notify_owner="notify",
    preserve_evidence="preserve, collect evidence",
    monitor="monitoring",
    close_alert="dismiss alert",
)
