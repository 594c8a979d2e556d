"""Seals files into a BagIt ZIP, signs it, and reads one back without trusting it."""

from sealbench_bundles._bundle import Bundle
from sealbench_bundles._errors import (
    BadSignature,
    BrokenSeal,
    BundleError,
    NotABundle,
    Problem,
    SigningError,
    TooLarge,
)
from sealbench_bundles._opening import open_bundle
from sealbench_bundles._seal import Content, portable_name, seal, seal_to
from sealbench_bundles._signature import Signer, check_signature, sign, signature_path, try_key

__all__ = [
    "BadSignature",
    "BrokenSeal",
    "Bundle",
    "BundleError",
    "Content",
    "NotABundle",
    "Problem",
    "Signer",
    "SigningError",
    "TooLarge",
    "check_signature",
    "open_bundle",
    "portable_name",
    "seal",
    "seal_to",
    "sign",
    "signature_path",
    "try_key",
]
