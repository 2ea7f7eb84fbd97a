"""That the suite is whole, and proof that it can fail."""

from pathlib import Path

import pytest

from nanni_port import matlab
from nanni_port.conformance.faults import FAULTS, failures_under
from nanni_port.conformance.recordings import COMMITTED, EVIDENCE, manifest, read
from nanni_port.conformance.suite import CASES


def test_every_matlab_name_has_a_case_and_every_function_a_file():
    functions = {f for case in CASES.values() for f in case.functions.split()}
    files = {path.stem.removeprefix("test_") for path in Path(__file__).parent.glob("test_*.py")}
    assert set(matlab.__all__) <= functions == files - {"suite"}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=list(FAULTS))
def test_a_planted_fault_is_caught(fault, setting_for):
    assert failures_under(fault, setting_for(fault.case))


def test_the_manifest_lists_every_recording_whole_and_they_stay_small():
    entries, files = manifest(COMMITTED), list(COMMITTED.glob("*.mat"))
    assert {file.name for file in files} == {name for name in entries if not name.endswith(".json")}
    assert all(read(COMMITTED, name)[0].evidence in EVIDENCE for name in entries)
    assert not any(entry.left_out for entry in entries.values())
    assert sum(file.stat().st_size for file in files) < 15e6
