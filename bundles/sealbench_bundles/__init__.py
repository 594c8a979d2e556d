"""Seals files into a BagIt ZIP, and reads one back without trusting it."""

from sealbench_bundles._bundle import Bundle, open_bundle
from sealbench_bundles._errors import BrokenSeal, BundleError, NotABundle, Problem
from sealbench_bundles._seal import portable_name, seal

__all__ = [
    "BrokenSeal",
    "Bundle",
    "BundleError",
    "NotABundle",
    "Problem",
    "open_bundle",
    "portable_name",
    "seal",
]
