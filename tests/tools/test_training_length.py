import json

import numpy as np
from typer import Typer
from typer.testing import CliRunner

from nanni_port.io.mat import read_mat
from tests.samples import PAPER, stripes, write_folders
from tools.training_length import main


def test_a_length_scores_as_evaluate_does(nanni, tmp_path):
    write_folders(tmp_path / "data", *stripes(5, ("a", "b")))
    app = Typer()
    app.command()(main)
    arguments = [tmp_path / "data", 1, 0, "--work", tmp_path / "work", "--fold", 2, *PAPER]
    lines = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    rows = [line.strip("| ").split(" | ") for line in lines.splitlines()[-2:]]
    nanni("evaluate", tmp_path / "data", "--out", tmp_path / "run", "--only-folds", 2, *PAPER)
    expected = json.loads((tmp_path / "run/results.json").read_text())["accuracy"]
    assert [row[0] for row in rows] == ["0", "1"] and float(rows[1][3]) == 100 * expected
    recorded = json.loads((tmp_path / "work/results.json").read_text())["methods"]
    assert list(recorded) == ["0", "1"] and recorded["1"]["accuracy"] == expected
    ours, theirs = (read_mat(tmp_path / name / "scores.mat") for name in ("work", "run"))
    np.testing.assert_array_equal(ours["scores"], theirs["scores"])
