import errno
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanni_port.errors import InputError
from nanni_port.io.tables import as_text, from_text
from nanni_port.store import files as store
from nanni_port.store.run_folder import MARKER, claimed

ARRAYS = {"a": np.arange(12.0).reshape(3, 4).T, "b": np.array([True])}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "model"
    store.save_arrays(path, "model", ARRAYS, {"name": "é"})
    return path


def test_arrays_come_back(saved):
    np.testing.assert_equal(store.load_arrays(saved, "model"), (ARRAYS, {"name": "é"}))


@given(st.data())
def test_damage_anywhere_is_refused_or_harmless(saved, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    saved.with_name("cut").write_bytes(content[:at])
    with pytest.raises(InputError):
        store.load_arrays(saved.with_name("cut"), "model")
    content[at] ^= 0x10
    saved.with_name("flipped").write_bytes(content)
    try:
        loaded = store.load_arrays(saved.with_name("flipped"), "model")
    except InputError:
        return
    np.testing.assert_equal(loaded, (ARRAYS, {"name": "é"}))


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", store.FORMAT + 1)
        store.save_arrays(tmp_path / "model", "model", ARRAYS, {})
    with pytest.raises(InputError, match="newer nanni_port"):
        store.load_arrays(tmp_path / "model", "model")


def test_a_file_says_which_format_it_has(saved):
    released = Path(__file__).parents[1] / "format1" / "model.safetensors"
    assert [store.stored_format(path, "model") for path in (released, saved)] == [1, 3]
    assert store.load_arrays(released, "model")[0]


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fail(arrays, path, meta):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    store.save_arrays(tmp_path / "model", "model", ARRAYS, {"version": 1})
    monkeypatch.setattr(store, "save_file", fail)
    with pytest.raises(InputError, match="No space left"):
        store.save_arrays(tmp_path / "model", "model", ARRAYS, {"version": 2})
    assert store.load_arrays(tmp_path / "model", "model")[1] == {"version": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_other_peoples_files_are_never_replaced(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(InputError, match="left as it is"):
        store.save_arrays(tmp_path / "results.json", "model", ARRAYS, {})
    with (
        pytest.raises(InputError, match="will not replace"),
        claimed(tmp_path, "run", ["results.json"]),
    ):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        claimed(tmp_path, "run", []),
        pytest.raises(InputError, match="Another run"),
        claimed(tmp_path, "run", []),
    ):
        pass


@pytest.mark.parametrize(
    ("marker", "message"), [('{"format": 3}', "newer"), ('{"form', "damaged"), ("[]", "damaged")]
)
def test_a_damaged_or_newer_run_folder_is_refused(tmp_path, marker, message):
    (tmp_path / MARKER).write_text(marker)
    with pytest.raises(InputError, match=message), claimed(tmp_path, "run", []):
        pass


@given(
    st.sampled_from("=+-@\t"),
    st.text("SUM(A1)", min_size=1).filter(lambda text: not text.isdigit()),
)
def test_a_formula_stays_text_and_can_be_read_back(start, rest):
    assert as_text(start + rest).startswith("'")
    assert from_text(as_text(start + rest)) == start + rest
