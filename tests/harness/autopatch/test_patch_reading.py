"""The forms in which models write a patch."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.autopatch.definitions import definitions_in
from sealbench.suites.autopatch.patches import patched
from sealbench.suites.blueteam.grading.review.patching import EditError
from tests.support.autopatch import NAMES, diff, library

OLD = "static int get(struct box *b) {\n    return b->n; /* } */\n}"
NEW = "static int get(struct box *b) {\n    return b ? b->n : '{';\n}"
FILES = {
    "box.h": "#pragma once\n#define MOST 4\nstruct box {\n    int n;\n};\nint size(void);\n",
    "a.c": f'#include "box.h"\n\n{OLD}\n\nint size(void) {{ return MOST; }}\n',
    "b.c": 'static int get(void) { return "}"[0]; }\n',
}
DIFF = "-    return b->n; /* } */\n+    return b ? b->n : '{';\n"


def block(code, tag="c"):
    return f"```{tag}\n{code}\n```\n"


@pytest.mark.parametrize(
    "reply",
    [
        block(NEW),
        NEW,
        block(NEW).replace("\n", "\r\n"),
        f"Here: ```c\n{NEW}```",
        f"```\n{NEW}\n",
        "1. In a.c:\n" + "".join(f"   {line}\n" for line in block(NEW).splitlines()),
        f"It was\n{block(OLD)}and becomes\n{block(NEW)}",
        f"{block(NEW)}It guards\n{block('int n = b->n; size(); if (b) { n++; }')}",
        block(NEW) + block("int main(void) { return get(0); }"),
        block(f"// a.c\n{FILES['a.c'].replace(OLD, NEW)}"),
        block(DIFF, "diff"),
        block(DIFF, "diff") * 2,
        block(NEW, "diff"),
        block("--- b.c\n+++ b.c\n@@ -1 +1 @@\n unchanged", "diff") + block(DIFF, "diff"),
        block(f"--- a/a.c\n+++ b/a.c\n@@ -90,1 +90,1 @@\n{DIFF}", ""),
    ],
)
def test_each_form_gives_the_same_files(reply):
    assert patched(FILES, reply) == FILES | {"a.c": FILES["a.c"].replace(OLD, NEW)}


def test_types_macros_helpers_and_includes_find_their_places():
    helper, box = "static int least(void) { return INT_MIN; }", "struct box {\n    long n;\n};"
    reply = (
        block("#include <limits.h>") + block(f"#define MOST 8\n{box}") + block(f"{NEW}\n{helper}")
    )
    found = patched(FILES, reply)
    assert f"#define MOST 8\n{box}" in found["box.h"]
    assert found["a.c"].startswith(f'#include <limits.h>\n#include "box.h"\n\n{helper}\n\n{NEW}')
    assert found["b.c"] == FILES["b.c"]


def test_definitions_of_cpp_are_named():
    text = """namespace n {
    typedef struct { int a; } Pair;
    class T : public U { void inner() {} };
    T::T(int a) : a_{a}, b_{a} { }
    T::~T() { }
    T &T::operator=(const T &o) { return *this; }
    static const int DAYS[] = {1'000, 2};
    __attribute__((cold)) int run(void (*f)(int));
    }"""
    assert [each.key for each in definitions_in(text)] == [
        ("type", "Pair"),
        ("type", "T"),
        ("function", "T::T"),
        ("function", "T::~T"),
        ("function", "T::operator="),
        ("variable", "DAYS"),
        ("prototype", "run"),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_fix_reads_the_same_as_whole_files(name):
    sources = library(name).sources
    fixed = patched(sources, diff(name, "fix-2"))
    again = patched(sources, "".join(block(fixed[n]) for n in fixed if fixed[n] != sources[n]))

    def definitions(files):
        return sorted(each.text for text in files.values() for each in definitions_in(text))

    assert set(definitions(again)) == set(definitions(fixed))


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (block("return b ? b->n : 0;"), "no whole function"),
        (block("--- ../x.c\n+++ ../x.c\n@@\n-a\n+b"), "outside the case"),
        (block("-not there\n+b", "diff"), "no file is named"),
        (block("--- a.c\n+++ a.c\n@@ -1 +1 @@\n unchanged"), r"no \+ or - line"),
        (block("x" * 100_001), "100,000 characters"),
        (block("".join(f"int f{n}() {{}}\n" for n in range(101))), "over 100 definitions"),
    ],
    ids=range(6),
)
def test_what_cannot_be_applied_says_why(reply, said):
    with pytest.raises(EditError, match=said):
        patched(FILES, reply)


PIECES = [*"{};()\"'#\n ,=\\", "```", "```diff\n", "/*", "@@", "int size", "struct box", NEW, DIFF]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=15).map("".join))
def test_any_reply_is_applied_or_refused(code):
    with contextlib.suppress(EditError):
        assert patched(FILES, block(code)).keys() == FILES.keys()
