"""One spelling for each address, account and host, so that equals compare equal."""

import ipaddress
import re

_DEFANGED = re.compile(r"[\[({](\.|dot|@|at|:|://|/)[\])}]", re.I)
_SPELLED_OUT = {"dot": ".", "at": "@"}
_WITH_PORT = re.compile(r"\[([0-9a-f:.]+)\](?::\d+)?|([^:]+):\d+")
_REMARK = re.compile(r" \([^()]*\)$")
_SERVICE_ACCOUNT = "system:serviceaccount:"


def refanged(text: str) -> str:
    plain = _DEFANGED.sub(lambda mark: _SPELLED_OUT.get(mark[1].lower(), mark[1]), text)
    return re.sub(r"^hxxp", "http", plain, flags=re.I)


def address(text: str) -> str:
    """An IP address in its shortest form, or a domain name; either without its port."""
    name = _plain(text)
    if ported := _WITH_PORT.fullmatch(name):
        name = ported[1] or ported[2]
    return _ip(name) or name.removesuffix(".")


def account(text: str) -> str:
    r"""`CORP\name`, `name@corp.example`, a user's ARN and a service account's path are `name`."""
    name = _plain(text)
    if name.startswith(_SERVICE_ACCOUNT):
        return name.rpartition(":")[2]
    if ":assumed-role/" in name:
        return name.split("/")[1]  # the role; what follows is one session of it
    return re.split(r"[\\/]", name.partition("@")[0])[-1].strip("'")


def host(text: str) -> str:
    """A host's short name, or its IP address."""
    name = address(text)
    return _ip(name) or re.split(r"[\\/]", name)[-1].partition(".")[0].removesuffix("$")


def _plain(text: str) -> str:
    return refanged(_REMARK.sub("", text.strip()).strip("`'\"<> ")).casefold()


def _ip(name: str) -> str | None:
    try:
        parsed = ipaddress.ip_address(name.removesuffix("/32" if "." in name else "/128"))
    except ValueError:
        return None
    return str(getattr(parsed, "ipv4_mapped", None) or parsed)
