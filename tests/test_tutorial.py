"""It takes over a minute, so it runs only when this file is named, as `.ci/run` does."""

from tests import test_docs


def test_the_tutorial_runs(tmp_path, monkeypatch, nanni):
    test_docs.test_the_examples_run("tutorial.md", tmp_path, monkeypatch, nanni)
