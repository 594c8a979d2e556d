"""What a reader accepts. docs/bundle.md states the same figures."""

MIB = 1024**2

MAX_ENTRIES = 10_000
MAX_FOLDER_DEPTH = 32
MAX_TOTAL_BYTES = 8192 * MIB
MAX_INDEX_BYTES = 4 * MIB  # a tag file, or the ZIP's central directory
MAX_FILE_BYTES = 1024 * MIB  # a file that is read whole
MAX_LINE_BYTES = 128 * MIB
MAX_SIGNATURE_BYTES = 64 * 1024

# Sealed ZIPs are not compressed, but people zip folders again.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 16 * MIB

CHUNK_BYTES = MIB
