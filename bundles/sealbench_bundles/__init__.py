"""Seals files into a BagIt ZIP, and reads one back without trusting it."""

from sealbench_bundles._bundle import Bundle
from sealbench_bundles._errors import BrokenSeal, BundleError, NotABundle, Problem, TooLarge
from sealbench_bundles._opening import open_bundle
from sealbench_bundles._seal import Content, portable_name, seal, seal_to

__all__ = [
    "BrokenSeal",
    "Bundle",
    "BundleError",
    "Content",
    "NotABundle",
    "Problem",
    "TooLarge",
    "open_bundle",
    "portable_name",
    "seal",
    "seal_to",
]
