import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.grading.review.edits import apply_edits
from sealbench.suites.blueteam.grading.review.patching import EditError, UnreadableEdit

APP = "def f(x):\n    if x:\n        go()\n    go()\n"
FILES = {"src/app.py": APP, "a/util.py": "one\n", "b/util.py": "two\n"}


def edited(*edits):
    return apply_edits(FILES, [{"file": "src/app.py", **edit} for edit in edits])["src/app.py"]


@pytest.mark.parametrize(
    "name", ["src/app.py", "./src/app.py", "APP.py", "src\\app.py", "b/src/app.py"]
)
def test_a_file_is_found_however_it_is_spelled(name):
    assert edited({"file": name, "find": "if x", "replace": "if y"}) == APP.replace("if x", "if y")


@pytest.mark.parametrize(
    ("find", "replace"),
    [
        ("    if x:\n        go()", "    if y:\n        stop()"),
        ("    if x:\r\n        go()", "    if y:\r\n        stop()"),
        ("if x:\n    go()\n", "if y:\n    stop()\n"),
        ("if x:  \n\n        go()", "if y:\n        stop()"),
        ("2|     if x:\n3|         go()", "2|     if y:\n3|         stop()"),
        (["    if x:", "        go()"], ["    if y:", "        stop()"]),
    ],
)
def test_a_careless_copy_gives_the_same_file(find, replace):
    result = edited({"find": find, "replace": replace})
    assert result == "def f(x):\n    if y:\n        stop()\n    go()\n"


GUARDED = "def f(x):\n    if x:\n        if ok:\n            go()\n    go()\n"
DIFF = "@@ -3,9 +3,9 @@\n-        go()\n+        if ok:\n+            go()\n     go()\n"


@pytest.mark.parametrize(
    "edit",
    [
        {"find": "go()", "replace": "if ok:\n    go()", "line": 3},
        {"find": "go()", "replace": "if ok:\n            go()", "line": 3},
        {"old_code": "        go()", "newCode": "```python\nif ok:\n    go()\n```"},
        {"find": "        go()", "replace": "        if ok:\\n            go()"},
        {"line": 3, "replace": "if ok:\n    go()"},
        {"line": 2, "replace": "    if x:\n        if ok:\n            go()\n    go()"},
        {"start_line": 2, "end_line": 3, "content": "if x:\n    if ok:\n        go()"},
        {"line": 1, "replace": GUARDED},
        {"patch": DIFF},
        {"file": None, "replace": f"--- a/src/app.py\n+++ b/src/app.py\n{DIFF}"},
        {"file": None, "find": "if x:\n        go()", "replace": "if x:\n    if ok:\n        go()"},
    ],
)
def test_each_form_of_one_edit_gives_the_same_file(edit):
    assert edited(edit) == GUARDED


def test_line_edits_keep_to_the_numbers_that_were_shown():
    result = edited(
        {"line": 1, "action": "insert_before", "text": "import a"},
        {"line": 2, "action": "delete"},
        {"line": 3, "replace": "    a.go()"},
        {"line": 4, "op": "insert after", "text": "    end()"},
    )
    assert result == "import a\ndef f(x):\n    a.go()\n    go()\n    end()\n"


def test_an_edit_given_once_for_each_occurrence_changes_them_all():
    assert edited(*[{"find": "go()", "replace": "end()"}] * 2) == APP.replace("go", "end")


def test_one_edit_given_for_two_lines_applies_once():
    edits = [{"find": "if x", "replace": "if y", "line": line} for line in (2, 3)]
    assert edited(*edits) == APP.replace("if x", "if y")


def test_a_miscopied_character_is_forgiven_only_near_the_given_line():
    edit = {"find": "def f(x):\n    if x:;", "replace": "def f(y):\n    if y:"}
    assert edited(edit | {"line": 2}) == APP.replace("x", "y")
    for other in ({}, {"line": 9}, {"line": 2, "find": "def g(z):\n    if z:"}):
        with pytest.raises(UnreadableEdit):
            edited(edit | other)


def test_a_copy_may_use_the_other_quotes():
    edit = {"find": "a = 'b'", "replace": "a = 'c'", "line": 1}
    assert apply_edits({"a.py": 'a = "b"\n'}, edit) == {"a.py": "a = 'c'\n"}


def test_what_is_plainly_meant_is_left_as_written():
    new = 'go("a\\n  b")\n\ndef g():\n    pass'
    assert edited({"find": "go()", "replace": new, "line": 4}).endswith(f"\n    {new}\n")
    assert '"a\\n  b"' in edited({"find": "if x", "replace": 'if "a\\n  b"'})


@pytest.mark.parametrize(
    "edit",
    [
        {"locate": "if x", "replace": "if y"},
        {"old": "if x", "search": "go()", "new": "y"},
        {"line": 2, "action": "insert", "text": "y"},
        {"line": "1, 3", "replace": "y"},
        {"line": 99, "replace": "y"},
        {"find": "if x"},
    ],
)
def test_an_edit_with_two_meanings_or_none_is_not_guessed_at(edit):
    with pytest.raises(UnreadableEdit):
        edited(edit)


def test_a_line_number_means_the_file_as_it_was_shown():
    insertion = {"find": "def f", "replace": "import a\nimport b\ndef f"}
    result = edited(insertion, {"find": "go()", "replace": "end()", "line": "L4"})
    assert result.endswith("        go()\n    end()\n")


def test_an_edit_without_find_rewrites_the_file():
    assert edited({"replace": "new\n"}) == "new\n"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"file": "new.py"}, "unknown file"),
        ({"file": "util.py"}, "unknown file"),
        ({"file": "../app.py"}, "outside the case"),
        ({"file": "/src/app.py"}, "outside the case"),
        ({"find": "absent"}, "not in src/app.py"),
        ({"find": "go()"}, "ambiguous"),
        ({"replace": None}, "not text"),
        ({"replace": "x" * 99_999}, "grows past"),
    ],
)
def test_an_edit_that_cannot_apply_says_why(edit, reason):
    with pytest.raises(EditError, match=f"edit 1: .*{reason}"):
        edited({"find": "if x", "replace": "", **edit})


@settings(max_examples=40)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "find": st.text("go()\n x", max_size=6),
                "replace": st.text("go()\n \ud800", max_size=6),
                "line": st.none() | st.integers() | st.floats(),
            }
        ),
        max_size=4,
    )
)
def test_any_edits_give_writable_text_or_a_reason(edits):
    try:
        result = edited(*edits)
    except EditError as error:
        assert str(error).startswith("edit ")
    else:
        assert result.encode().decode() == result
