import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealbench.suites.blueteam.grading.review.edits import EditError, apply_edits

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
