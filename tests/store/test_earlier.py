import errno
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from nanni_port.errors import InputError
from nanni_port.store.earlier import publish, write_keeping
from nanni_port.store.files import check_writable, load_arrays, save_arrays
from nanni_port.store.outputs import check_output
from nanni_port.store.run_folder import EVALUATION, check_kind, claimed
from nanni_port.store.workspace import stopped_work, workspace

VERSIONS = st.lists(st.integers(0, 2), min_size=1, max_size=6)


def text(content):
    return lambda path: path.write_text(str(content))


def fail(code, *args, **options):
    raise OSError(code, os.strerror(code))


@given(VERSIONS)
def test_every_different_model_is_kept_once(tmp_path_factory, versions):
    folder = tmp_path_factory.mktemp("models")
    for before, version in zip([None, *versions], versions, strict=False):
        save = partial(save_arrays, kind="model", arrays={"a": np.ones(1)}, meta={"v": version})
        line = write_keeping(folder / "m.safetensors", save)
        assert (line is None) == (before in (None, version))
        if line:
            assert load_arrays(line.split(" kept as ")[1][:-1], "model")[1] == {"v": before}
    found = {path.name: load_arrays(path, "model")[1]["v"] for path in folder.iterdir()}
    assert found.pop("m.safetensors") == versions[-1]
    assert len(set(found.values())) == len(found)
    assert {*found.values(), versions[-1]} == set(versions)


@given(VERSIONS)
def test_every_different_result_is_kept_once_as_a_run_folder(tmp_path_factory, versions):
    folder = tmp_path_factory.mktemp("run")
    for time, (before, version) in enumerate(zip([None, *versions], versions, strict=False)):
        writers = {
            "results.json": text(version),
            "report.html": text(f"{version} drawn at {time}"),
            "scores.mat": text(f"Created on {time}".ljust(116) + str(version)),
        }
        with claimed(folder, EVALUATION, writers):
            line = publish(folder, writers)
        assert (line is None) == (before in (None, version))
        if line:
            kept = folder / line.split(" kept in ")[1][:-1]
            check_kind(kept, EVALUATION)
            assert {(kept / name).read_text()[0] for name in list(writers)[:2]} == {str(before)}
    assert len(list(folder.glob("earlier-*"))) <= len(set(versions))
    assert {path.read_text() for path in folder.rglob("results.json")} == set(map(str, versions))


def test_a_full_disk_leaves_the_earlier_results_in_place(tmp_path):
    with claimed(tmp_path, EVALUATION, []):
        publish(tmp_path, {"results.json": text(1), "scores.mat": text(1)})
        with pytest.raises(InputError, match="No space"):
            publish(tmp_path, {"results.json": text(2), "scores.mat": partial(fail, errno.ENOSPC)})
    assert [path.read_text() for path in tmp_path.rglob("results.json")] == ["1"]


@pytest.mark.parametrize("held", ["results.json", "scores.mat", "predictions.csv"])
def test_a_file_that_another_program_holds_leaves_the_results_whole(tmp_path, monkeypatch, held):
    names, replace = ["scores.mat", "predictions.csv", "results.json"], Path.replace

    def as_on_windows(source, target):
        if tmp_path / held in (source, target):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with claimed(tmp_path, EVALUATION, []):
        publish(tmp_path, dict.fromkeys(names, text(1)))
        monkeypatch.setattr(Path, "replace", as_on_windows)
        with pytest.raises(InputError, match=f"{held}: Access is denied"):
            publish(tmp_path, dict.fromkeys(names, text(2)))
    assert [(tmp_path / name).read_text() for name in names] == ["1"] * 3


def test_keeping_needs_no_hard_links_and_passes_over_a_taken_name(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", partial(fail, errno.EPERM))
    (tmp_path / "p.earlier-1.csv").write_text("mine")
    for content in ("old", "new"):
        write_keeping(tmp_path / "p.csv", text(content))
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["new", "mine", "old"]


def test_a_finished_run_deletes_only_its_own_checkpoints(tmp_path):
    model = tmp_path / "model"
    with pytest.raises(KeyboardInterrupt), workspace(model, "model", "aa") as work:
        (work / "aa-1.checkpoint").write_text("hours of work")
        raise KeyboardInterrupt
    with workspace(model, "model", "bb") as work:
        (work / "bb").mkdir()
        (work / "bb" / "member").touch()
    assert [path.name for path in work.iterdir()] == ["aa-1.checkpoint"]
    assert "model.unfinished" in stopped_work(model)
    with workspace(model, "model", "aa"):
        pass
    assert stopped_work(model) is None and not list(tmp_path.iterdir())


def test_an_output_replaces_only_an_earlier_output(tmp_path):
    names = "path,label,score_|paths,space$"
    (tmp_path / "ours.csv").write_text("path,label,score_a\n")
    (tmp_path / "manifest.csv").write_text("path,label\n")
    (tmp_path / "damaged.mat").write_text("path,label,score_a\n")
    for stem, variables in (("ours", ["space", "paths"]), ("data", ["images", "paths"])):
        savemat(tmp_path / f"{stem}.mat", dict.fromkeys(variables, 1))
        np.savez(tmp_path / f"{stem}.npz", **dict.fromkeys(variables, 1))
    for path in tmp_path.iterdir():
        if path.stem == "ours":
            check_output(path, [tmp_path, "missing"], names)
        else:
            with pytest.raises(InputError, match="holds something else"):
                check_output(path, [], names)
    os.link(tmp_path / "ours.csv", tmp_path / "alias.csv")
    with pytest.raises(InputError, match="is an input"):
        check_output(tmp_path / "ours.csv", [tmp_path / "alias.csv"], names)


def test_an_unwritable_folder_is_refused_without_tempfile(tmp_path, monkeypatch):
    """On Windows, tempfile would retry for ever."""
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    monkeypatch.setattr(os, "mkdir", partial(fail, errno.EACCES))
    with pytest.raises(InputError, match=r"Cannot write .*model: Permission denied"):
        check_writable(tmp_path / "model", "model")
