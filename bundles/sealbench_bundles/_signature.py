"""Detached SSH signatures over the tag manifest, which is what a bundle's ID covers."""

import codecs
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sealbench_bundles._bundle import Bundle
from sealbench_bundles._errors import BadSignature, SigningError
from sealbench_bundles._limits import MAX_INDEX_BYTES, MAX_SIGNATURE_BYTES

NAMESPACE = "sealbench-bundle"

_TRIAL_NAMESPACE = "sealbench-key-trial"
_ARMOUR = b"-----BEGIN SSH SIGNATURE-----"
_KEY_TYPE = rb"(?:ssh|ecdsa|sk)-\S+"
_SIGNER_LINE = re.compile(rb"\s*(?!%b AAAA)\S.*\s%b\s+AAAA" % (_KEY_TYPE, _KEY_TYPE))


@dataclass(frozen=True)
class Signer:
    principal: str  # as the allowed-signers file names it
    key: str  # the fingerprint


def signature_path(bundle: Path) -> Path:
    """NAME.sig, beside NAME.zip or the folder NAME."""
    if bundle.name in ("", ".."):
        bundle = bundle.resolve()
    return bundle.parent / f"{re.sub(r'(?i)[.]zip$', '', bundle.name)}.sig"


def try_key(key: Path) -> None:
    """Raises SigningError unless the key can sign now."""
    _signed(b"", key, _TRIAL_NAMESPACE)


def sign(bundle: Bundle, key: Path, target: Path) -> str:
    """Write the signature to `target`, and return the key's fingerprint."""
    signature = _signed(bundle.tag_manifest, key, NAMESPACE)
    fingerprint = _fingerprint(bundle, signature)
    if fingerprint is None:
        raise SigningError(f"ssh-keygen cannot check what {key} signs. Use an Ed25519 key.")
    if os.path.lexists(target):
        earlier = None if target.is_symlink() else _read_signature(target)
        if earlier is None or _fingerprint(bundle, earlier) not in (None, fingerprint):
            holds = "is no signature" if earlier is None else "is another key's signature"
            raise SigningError(f"{target} exists, and {holds}. Name a new file with --signature.")
    target.write_bytes(signature)
    return fingerprint


def check_signature(bundle: Bundle, path: Path, allowed_signers: Path) -> Signer:
    """Raises BadSignature unless one of the allowed signers has signed this very bundle."""
    signers = _read_signers(allowed_signers)
    if not path.exists():
        raise BadSignature(
            f"The seal holds, but there is no signature at {path}. "
            "Ask the sealer for it, or name it with --signature."
        )
    if (signature := _read_signature(path)) is None:
        raise BadSignature(f"{path} is not an SSH signature. Ask the sealer for it again.")
    if (fingerprint := _fingerprint(bundle, signature)) is None:
        raise BadSignature(
            f"{path} does not sign this bundle ({bundle.id}). The bundle was sealed anew after "
            "signing, or the signature is damaged or belongs to something else."
        )
    files = {"-s": signature, "-f": signers}
    for principal in _keygen(["find-principals"], files).stdout.splitlines():
        arguments = ["verify", "-n", NAMESPACE, "-I", os.fsdecode(principal)]
        if principal and _keygen(arguments, files, bundle.tag_manifest).returncode == 0:
            return Signer(principal.decode(errors="replace"), fingerprint)
    raise BadSignature(
        f"The bundle is signed by the key {fingerprint}, which {allowed_signers} does not allow, "
        f"at this time, for the namespace {NAMESPACE}. Add it only if you know whose it is."
    )


def _signed(message: bytes, key: Path, namespace: str) -> bytes:
    if not key.exists() or key.is_dir():
        raise SigningError(f"No key at {key}. Make one with `ssh-keygen -t ed25519`.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "message")  # not stdin, which a passphrase may need
        file.write_bytes(message)
        arguments = ["sign", "-n", namespace, "-f", str(key), str(file)]
        done = _run(arguments, None if os.isatty(0) else b"")
        if done.returncode == 0:
            return file.with_suffix(".sig").read_bytes()
    said = [line.strip() for line in done.stderr.decode(errors="replace").strip().splitlines()]
    raise SigningError(
        f"{key} cannot sign ({said[-1] if said else 'ssh-keygen gives no reason'}). Name a private "
        "SSH key that only you can read (chmod 600), or the .pub of a key that ssh-agent holds."
    )


def _fingerprint(bundle: Bundle, signature: bytes) -> str | None:
    """Of whichever key made the signature, if it is one of this bundle."""
    done = _keygen(["check-novalidate", "-n", NAMESPACE], {"-s": signature}, bundle.tag_manifest)
    found = re.search(rb"SHA256:\S+", done.stdout)
    return found[0].decode() if found and done.returncode == 0 else None


def _read_signature(path: Path) -> bytes | None:
    text = _read_text(path, MAX_SIGNATURE_BYTES) if path.is_file() else None
    return text if text and text.startswith(_ARMOUR) else None


def _read_signers(path: Path) -> bytes:
    if not path.exists() or path.is_dir():
        raise SigningError(f"No list of allowed signers at {path}.")
    if (text := _read_text(path, MAX_INDEX_BYTES)) is None:
        raise SigningError(f"{path} is over {MAX_INDEX_BYTES} bytes, too long a list of signers.")
    if not any(_SIGNER_LINE.match(line) for line in text.splitlines() if line[:1] != b"#"):
        raise SigningError(
            f"{path} lists no signer. Each line is a name, then a public key: "
            "NAME ssh-ed25519 AAAA..."
        )
    return text


def _read_text(path: Path, max_bytes: int) -> bytes | None:
    """As ssh-keygen needs it, however an editor saved it. None if it is too long."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        return None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    lines = data.removeprefix(codecs.BOM_UTF8).strip().splitlines()
    return b"".join(line.strip() + b"\n" for line in lines)


def _keygen(
    arguments: list[str], files: dict[str, bytes], message: bytes = b""
) -> "subprocess.CompletedProcess[bytes]":
    """`files` gives the content for each option that takes a file."""
    with tempfile.TemporaryDirectory() as folder:
        for option, data in files.items():
            Path(folder, option).write_bytes(data)
            arguments = [*arguments, option, str(Path(folder, option))]
        return _run(arguments, message)


def _run(arguments: list[str], stdin: bytes | None) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise SigningError(
            "Signatures need ssh-keygen, from OpenSSH 8.2 or later: apt-get install openssh-client."
        ) from None
