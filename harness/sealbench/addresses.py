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
_HOSTS = re.compile(
    "|".join(
        (
            r"""\b[a-z][a-z0-9+]{1,9}://(?!/|~)[^\s"'<>\\]++""",
            r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)",
            r"(?<![\w:])(?=[0-9a-f:]{0,39}::|(?:[0-9a-f]{1,4}:){7})[0-9a-f:]{4,39}(?![\w:])",
            rf"(?<![\w.-])(?:{_NAME}\.){{1,8}}(?!(?:{_FILE_ENDINGS})\b)[a-z]{{2,24}}(?![\w(-]|\.\w)",
            rf"(?<![\w.:-])(?=[a-z]){_NAME}(?=:\d{{2,5}}\b)",
            r"(?P<lead>\b(?:host(?:name)?['\"\\]{0,2}(?=[=:])|lookup|resolve(?: host)?"
            rf"|connect(?:ing|ion)? to){_QUOTES}){_NAME}(?![\w:-]|\.\w)",
            # A bare name is told from a word by the digit or the hyphen in it.
            rf"(?P<hint>\b(?:host|node|server|upstream|backend|pod|worker|on|at|from){_QUOTES})"
            rf"(?=[a-z]{{1,62}}+[\d-]){_NAME}(?![\w/-]|\.\w)",
        )
    ),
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


def without_hosts(value: Any) -> Any:
    """Replace addresses and host names in every string of an error's JSON value."""
    if isinstance(value, dict):
        return {without_hosts(key): without_hosts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_hosts(item) for item in value]
    return _HOSTS.sub(_hidden, value[:MAX_ERROR_CHARACTERS]) if isinstance(value, str) else value


def _hidden(found: re.Match[str]) -> str:
    lead = found["lead"] or found["hint"] or ""
    return found[0] if found[0].removeprefix(lead) in LOOPBACK else f"{lead}[host]"
