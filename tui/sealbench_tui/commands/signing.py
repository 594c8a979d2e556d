"""sign, and the part that signatures play in other commands."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sealbench_bundles as bundles
from sealbench.base.errors import InputError
from sealbench.bundle.collection import split_name
from sealbench_tui.commands.options import KEY_HELP
from sealbench_tui.output import PASSED, AsJson, ExitCode, print_json, say, say_field

AllowedSigners = Annotated[
    Path | None, Option(metavar="FILE", help="Fail unless one of these has signed the bundle.")
]
Signature = Annotated[
    Path | None, Option(metavar="FILE", help="Default: NAME.sig, beside the bundle.")
]


def sign(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="The ZIP, or its unpacked folder.")],
    key: Annotated[Path, Option("--key", "--sign", metavar="KEY", help=KEY_HELP)],
    expect: Annotated[str | None, Option(metavar="ID", help="Sign only this ID.")] = None,
    signature: Signature = None,
    as_json: AsJson = False,
) -> int:
    """Check a bundle's seal, and sign it. Its bytes and its ID stay as they are."""
    signature = signature or bundles.signature_path(bundle)
    if signature.resolve().is_relative_to(bundle.resolve()):
        raise InputError(f"Writing {signature} would break the seal. Name a place outside it.")
    with bundles.open_bundle(bundle, expect) as opened:
        fingerprint = bundles.sign(opened, key.expanduser(), signature)
    if as_json:
        fields = {"bundle_id": opened.id, "signature": str(signature), "key": fingerprint}
        print_json({"status": "signed", **fields})
    else:
        say(("Signed. ", PASSED), "Share the signature beside the bundle.")
        say_field("ID", opened.id)
        say_field("Signature", str(signature))
        say_field("Key", fingerprint)
    return ExitCode.DONE


@dataclass(frozen=True)
class Checked:
    """A bundle whose seal holds, and whose signature does if signers were named."""

    id: str
    files: int
    desktop_files: list[str]
    signer: bundles.Signer | None
    signature: Path

    def as_json(self) -> dict[str, object]:
        return {"desktop_files": self.desktop_files, "signer": self.signer and asdict(self.signer)}

    def show(self) -> None:
        if names := self.desktop_files:
            shown = ", ".join(ascii(name[:200]) for name in names[:20])
            more = f" and {len(names) - 20} more" if len(names) > 20 else ""
            say_field("Ignored", f"desktop files, which are unsealed and not read: {shown}{more}")
        if self.signer:
            say_field("Signed by", (self.signer.principal, PASSED), f" ({self.signer.key})")
        elif self.signature.exists():
            say_field("Signature", f"{self.signature} is not checked without --allowed-signers")


def check(
    bundle: Path, expect: str | None, allowed_signers: Path | None, signature: Path | None
) -> Checked:
    if signature and not allowed_signers:
        raise InputError("--signature goes with --allowed-signers, which says whom you trust.")
    file, signer = split_name(bundle)[0], None
    signature = signature or bundles.signature_path(file)
    with bundles.open_bundle(file, expect) as opened:
        if allowed_signers:
            signer = bundles.check_signature(opened, signature, allowed_signers.expanduser())
    return Checked(opened.id, len(opened.paths), opened.desktop_files, signer, signature)
