"""Finds the means by which code could hide a fault from the sanitizers, instead of mending it.

They are looked for after preprocessing and in the objects' symbols, where no macro hides them.
"""

import re

# For grep -E.
WORDS = (
    r"no_sanitize\w*|no_address_safety\w*|__(a|ub|l)san_\w*|__sanitizer_\w*|__interceptor_\w*"
    r"|GCC\s+optimize|\b_*optimize_*\s*\(\s*[\"0-9]"
)
# A crash could be caught or moved to another process, or memory taken that nothing watches.
_CALLED = re.compile(
    r"_*(v?fork|Fork|clone|syscall|ptrace|system|popen|exec[lv]\w*|posix_spawnp?|dl(open|v?sym)"
    r"|(sysv_|bsd_)?signal|sigaction|mmap(64)?|mprotect|madvise|s?brk|libc_(m|c|re)alloc"
    r"|sanitizer_\w+|asan_(unpoison_memory_region|set_death_callback|set_error\w+))"
)
# These would take the place of the sanitizers' own. The last two are `new` and `delete`.
_DEFINED = re.compile(r"__((a|ub|l)san|sanitizer)_\w+|(m|c|re)alloc|free|_Zn[wa]m|_Zd[la]Pvm?")


def means_of_evasion(listing: str) -> frozenset[str]:
    """Pick them from what build.sh prints."""
    found = set()
    for line in listing.splitlines():
        kind, _, name = line.partition(" ")
        if kind == "word" or (_CALLED if kind in "Uw" else _DEFINED).fullmatch(name):
            found.add(name[:60])
    return frozenset(found)
