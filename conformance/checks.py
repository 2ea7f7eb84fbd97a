"""The test that each function's file holds."""

import pytest

from nanni_port.conformance.setting import RECORDER
from nanni_port.conformance.suite import CASES


def conformance_test(function):
    """A test for each case that checks ``function``."""
    names = [name for name, case in CASES.items() if function in case.functions.split()]
    assert names, f"No case checks {function}."

    def parameter(name):
        known = CASES[name].known_mismatch
        marks = pytest.mark.xfail(reason=known, strict=True, raises=AssertionError) if known else ()
        return pytest.param(name, marks=marks)

    @pytest.mark.parametrize("case", [*map(parameter, names)])
    def test(case, rows_of):
        rows = [
            row
            for row in rows_of(case)
            if row.function == function
            or (row.function == RECORDER and row.label.startswith(f"{function}: "))
        ]
        assert rows and [str(row) for row in rows if not row.passed] == []

    return test
