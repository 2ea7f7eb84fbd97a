"""The suite under pytest, and proof that it can fail."""

import pytest

from nanni_port import matlab
from nanni_port.conformance.faults import FAULTS, failures_under
from nanni_port.conformance.recordings import COMMITTED, EVIDENCE, manifest, read
from nanni_port.conformance.setting import RECORDER, Setting
from nanni_port.conformance.suite import CASES


@pytest.mark.parametrize("name", CASES)
def test_case(name, request):
    external = request.getfixturevalue("external") if name.startswith("external") else None
    rows = list(CASES[name].run(Setting(external=external)))
    assert {row.function for row in rows} - {RECORDER} == set(CASES[name].functions.split())
    assert [str(row) for row in rows if not row.passed] == []


def test_every_matlab_name_has_a_case():
    assert set(matlab.__all__) <= {f for case in CASES.values() for f in case.functions.split()}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name):
    assert failures_under(FAULTS[name], Setting())


def test_the_manifest_lists_every_recording_whole_and_they_stay_small():
    entries, files = manifest(COMMITTED), list(COMMITTED.glob("*.mat"))
    assert {file.name for file in files} == set(entries) - {"printed.json", "digests.json"}
    assert all(read(COMMITTED, name)[0].evidence in EVIDENCE for name in entries)
    assert not any(entry.left_out for entry in entries.values())
    assert sum(file.stat().st_size for file in files) < 15e6
