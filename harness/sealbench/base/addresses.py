"""Keeps the names of private hosts, and tokens in addresses, out of what is shared."""

import re
from typing import Any
from urllib.parse import urlsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")
HIDDEN_HOST, HIDDEN_PATH = "private-host", "private-path"
MAX_ERROR_CHARACTERS = 4000
# That a run used one of these is a condition of its score, and no secret.
_PUBLIC_HOSTS = (
    *("api.openai.com", "openrouter.ai", "api.anthropic.com", "generativelanguage.googleapis.com"),
    *("api.mistral.ai", "api.groq.com", "api.together.xyz", "api.fireworks.ai", "api.deepseek.com"),
    *("api.deepinfra.com", "api.cerebras.ai", "api.x.ai", "router.huggingface.co", "ollama.com"),
)
_USUAL_SEGMENT = re.compile(r"|v\d\w{0,6}|api|openai|inference|engines|deployments|models|proxy")
_NAME = r"[A-Za-z0-9][\w-]{0,62}"
_FILE_ENDINGS = "gguf|json|jinja|py|cpp|cu|go|js|so|bin|safetensors|toml|yaml|log|txt|html"
_QUOTES = r"""[ =:'"\\(]{1,5}"""
_ENDS = r"(?![\w-]|\.\w)"
_PLAIN_HOSTS = (
    r"""\b[a-z][a-z0-9+]{1,9}://(?!/|~)[^\s"'<>\\]++""",
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)",
    r"(?<![\w:])(?=[0-9a-f:]{0,39}::|(?:[0-9a-f]{1,4}:){7})[0-9a-f:]{4,39}(?![\w:])",
    # An error about a request names its fields with dots too.
    rf"(?<![\w.-])(?!(?:body|messages|response_format)\.)(?:{_NAME}\.){{1,8}}"
    rf"(?!(?:{_FILE_ENDINGS})\b)[a-z][a-z-]{{1,23}}{_ENDS}",
    rf"(?<![\w.:-])(?=[a-z]){_NAME}(?=:\d{{2,5}}\b)",
    r"(?P<lead>\b(?:host(?:name)?['\"\\]{0,2}(?=[=:])|lookup|resolve(?: host)?|ENOTFOUND|EAI_AGAIN"
    rf"|(?:connect(?:ing|ion)?|route) to(?: host)?){_QUOTES}){_NAME}(?!:){_ENDS}",
)
_HOSTS = re.compile("|".join(_PLAIN_HOSTS), re.IGNORECASE)
# A failure behind the endpoint tends to name machines, so any word with a digit or a hyphen goes.
_HOSTS_OR_NAMES = re.compile(
    "|".join((*_PLAIN_HOSTS, rf"(?<![\w.-])(?!cuda\d)(?=[a-z]{{1,62}}+[\d-]){_NAME}{_ENDS}")),
    re.IGNORECASE,
)


def private_parts(url: str) -> list[str]:
    """The host, and the segments of the path, that may be secret."""
    address = urlsplit(url)
    host = [] if address.hostname in (*LOOPBACK, *_PUBLIC_HOSTS) else [address.hostname or ""]
    return host + [part for part in address.path.split("/") if not _USUAL_SEGMENT.fullmatch(part)]


def shareable_url(url: str) -> str:
    address, private = urlsplit(url), private_parts(url)
    host = HIDDEN_HOST if (address.hostname or "") in private else address.netloc
    path = (HIDDEN_PATH if part and part in private else part for part in address.path.split("/"))
    return f"{address.scheme}://{host}{'/'.join(path)}"


def without_hosts(value: Any, any_name: bool) -> Any:
    """Replace the addresses and host names in an error. `any_name` takes doubtful words too."""
    if isinstance(value, dict):
        return {without_hosts(k, any_name): without_hosts(v, any_name) for k, v in value.items()}
    if isinstance(value, list):
        return [without_hosts(item, any_name) for item in value]
    hosts = _HOSTS_OR_NAMES if any_name else _HOSTS
    return hosts.sub(_hidden, value[:MAX_ERROR_CHARACTERS]) if isinstance(value, str) else value


def _hidden(found: re.Match[str]) -> str:
    lead = found["lead"] or ""
    return found[0] if found[0].removeprefix(lead) in LOOPBACK else f"{lead}[host]"
