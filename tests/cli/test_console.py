import csv
import io
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nanni_port.cli import console, main
from nanni_port.io.tables import from_text, write_csv
from nanni_port.progress import stage

NASTY = "a\x1b]0;title\x07\x9b2J\u202e\udc9b\rz"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@given(st.lists(st.text("'=+-@ \t\r\n\x00\x1b,\"1a\uff1d"), min_size=2, max_size=3))
@example(["a\r=SUM(A1)", "'=1"])
def test_any_name_is_one_cell_that_is_no_formula_and_reads_back(names):
    stream = io.StringIO(newline="")
    write_csv(stream, names, [names])
    header, row = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert header == row and [from_text(cell) for cell in row] == names
    assert not any(cell.lstrip(" \t\r\n\x00\x1b").startswith(("=", "@", "\uff1d")) for cell in row)


def show_stage():
    with stage(NASTY, 0) as advance:
        advance(0)


@pytest.mark.parametrize(
    "show",
    [
        lambda: console.note(NASTY),
        lambda: console.say(NASTY),
        lambda: console.print_table([NASTY], [[NASTY]]),
        lambda: console.print_predictions([NASTY], [NASTY], np.ones((1, 1))),
        lambda: print(NASTY),
        lambda: main(["info", "a", NASTY]),
        lambda: main(["compare", NASTY, "b"]),
        show_stage,
    ],
)
def test_escape_codes_in_names_never_reach_a_terminal(show, monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    with console.progress_bars():
        show()
    shown = terminal.getvalue()
    assert r"\x1b]0;title\x07" in shown
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x9b", "\u202e", "\udc9b"))


def test_piped_predictions_keep_exact_names_and_a_tie_has_no_label(capsys):
    console.print_predictions(["a\r\x1b", "b"], ["x", "y"], np.array([[0.0, 1.0], [0.5, 0.5]]))
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))
    assert rows[1:] == [["a\r\x1b", "y", "0", "1"], ["b", "", "0.5", "0.5"]]


def test_columns_align_for_wide_characters(capsys):
    console.print_table(["class", "n"], [["猫猫", "1"], ["e\u0301", "2"]])
    assert capsys.readouterr().out.splitlines()[2:] == ["猫猫   1", "e\u0301      2"]
