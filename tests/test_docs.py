import inspect
import re
import sys
from types import ModuleType

import pytest

import nanni_port
from nanni_port import matlab
from tools import manual

EXAMPLES = {page.name: manual.python_examples(page) for page in manual.pages()}
COMMANDS = {page.name: manual.shell_examples(page) for page in manual.pages()}


@pytest.mark.filterwarnings("ignore:There is no display")
@pytest.mark.parametrize("name", [n for n in EXAMPLES if EXAMPLES[n] and n != "tutorial.md"])
def test_the_examples_run(name, tmp_path, monkeypatch, nanni):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for program, *words in COMMANDS[name]:
        outcome = nanni(*words)
        assert (program, outcome.status) == ("nanni", 0), outcome
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    exec(compile(EXAMPLES[name], name, "exec"), vars(module))
    pyplot.close("all")


def test_no_python_block_is_passed_over():
    """A fragment that cannot run is fenced as ``py``."""
    for page in manual.pages():
        fences = re.findall(r"^.*``` *python.*$", page.read_text(encoding="utf-8"), re.MULTILINE)
        assert set(fences) <= {"```python"}, page
    assert "svmtrain" in EXAMPLES["migration.md"]
    assert ["nanni", "verify", "run"] in COMMANDS["tutorial.md"]


def test_every_link_leads_somewhere():
    links = [
        page.parent / target
        for page in manual.pages()
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_the_reference_has_every_public_name_and_every_command(nanni):
    headings = set(
        re.findall(r"^## (.*)", "".join(manual.reference_pages().values()), re.MULTILINE)
    )
    wanted = [*matlab.__all__, *(f"nanni_port.{name}" for name in nanni_port.__all__)]
    wanted += ["nanni_port.io.dataset.read_dataset", "nanni_port.io.networks.load_network"]
    for group in ("", "oneshot "):
        listing = nanni(*group.split(), "--help").out.split("Commands:")[1]
        wanted += [
            f"nanni {group}{name}" for name in re.findall(r"^  (\w+)", listing, re.MULTILINE)
        ]
    assert "nanni oneshot classify" in wanted and set(wanted) - headings == set()
    assert [
        name for name, value in manual.public_names().items() if not inspect.getdoc(value)
    ] == []
