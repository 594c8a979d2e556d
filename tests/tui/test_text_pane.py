from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from sealbench.base.text import printable
from sealbench_tui.app.widgets.text_pane import wrapped


@given(
    st.text(st.sampled_from("ab \n漢\x1b"), max_size=300),
    st.integers(4, 30),
    st.sampled_from([1, 20]),
)
def test_wrapping_loses_nothing_and_fits(text, width, times):
    rows = list(wrapped(text * times, width))
    assert "".join(rows) == printable(text * times).replace("\n", "")
    assert all(cell_len(row) <= width for row in rows)
