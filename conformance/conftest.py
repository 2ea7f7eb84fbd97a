import os
import pickle

import pytest
from filelock import FileLock

from nanni_port.conformance.setting import RECORDER, Setting
from nanni_port.conformance.suite import CASES


@pytest.fixture
def setting_for(request):
    """What a case needs to run. Without the external files, one that reads them is skipped."""
    return lambda case: Setting(
        external=request.getfixturevalue("external") if case.startswith("external") else None
    )


@pytest.fixture
def rows_of(setting_for, tmp_path_factory):
    """A case's comparisons. It runs once, however many functions and workers ask for it."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def rows(case):
        path, setting = folder / f"case{list(CASES).index(case)}.pickle", setting_for(case)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                found = list(CASES[case].run(setting))
                assert {row.function for row in found} - {RECORDER} == set(
                    CASES[case].functions.split()
                )
                path.write_bytes(pickle.dumps(found))
        return pickle.loads(path.read_bytes())

    return rows
