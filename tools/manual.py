"""MkDocs hooks: generate the reference from the code, and the navigation from the index page.

A name is public if a module lists it in ``__all__``, or if the manual imports or cites it.
"""

import ast
import inspect
import io
import pkgutil
import re
import shlex
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MATLAB = "nanni_port.matlab"
_LINK = re.compile(r"(?<!!)\[([^\]]+)\]\(([^)]+)\)")


def pages() -> list[Path]:
    """The written pages."""
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def python_examples(page: Path) -> str:
    """A page's Python blocks as one program, each at its own line numbers."""
    program, text = "", page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        program += "\n" * (text.count("\n", 0, block.start(1)) - program.count("\n")) + block[1]
    return program


def shell_examples(page: Path) -> list[list[str]]:
    """The words of each command in a page's ``shell`` blocks, which the tests run."""
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"^```shell\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def public_names() -> dict[str, Any]:
    """Each public function and class, under its shortest dotted name."""
    names = set()
    for path in (ROOT / "nanni_port").rglob("*.py"):
        if re.search(r"^__all__", path.read_text(encoding="utf-8"), re.MULTILINE):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(
                ".__init__"
            )
            names |= {f"{module}.{name}" for name in import_module(module).__all__}
    for page in pages():
        names |= set(re.findall(r"`(nanni_port(?:\.\w+)+)", page.read_text(encoding="utf-8")))
        for node in ast.walk(ast.parse(python_examples(page))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("nanni_port"):
                names |= {f"{node.module}.{each.name}" for each in node.names if each.name != "*"}

    shortest: dict[Any, str] = {}
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        value = pkgutil.resolve_name(name) if name.count(".") > 1 else _top_level(name)
        is_method = inspect.isfunction(value) and "." in value.__qualname__
        if inspect.isclass(value) or (inspect.isfunction(value) and not is_method):
            shortest.setdefault(value, name)
    return {name: value for value, name in shortest.items()}


def commands(command: Any = None, words: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The words after ``nanni`` that name each command or group, starting with none."""
    from typer.main import get_command

    from nanni_port.cli import app

    command = command or get_command(app)
    yield words
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*words, name))


def reference_pages() -> dict[str, str]:
    """The Markdown of each generated page, by its path in the site."""
    names = dict(sorted(public_names().items(), key=lambda item: item[0].lower()))
    matlab = {name: value for name, value in names.items() if name.startswith(f"{MATLAB}.")}
    others = sorted(names.keys() - matlab.keys(), key=lambda name: (name.count("."), name))
    return {
        "reference/commands.md": "# Commands\n" + "".join(map(_command_entry, commands())),
        "reference/matlab.md": f"# MATLAB names\n\nImport these from `{MATLAB}`.\n"
        + "".join(_entry(value.__name__, value) for value in matlab.values()),
        "reference/python.md": "# Python API\n" + "".join(_entry(n, names[n]) for n in others),
    }


def on_config(config: Any) -> None:
    index = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    listed = [target for _, target in _LINK.findall(index) if re.fullmatch(r"\w+\.md", target)]
    written = dict.fromkeys(["index.md", *listed, *(page.name for page in pages()[1:])])
    reference = [f"reference/{name}.md" for name in ("commands", "matlab", "python")]
    config.nav = [*written, {"Reference": reference}]


def on_files(files: Any, config: Any) -> None:
    from mkdocs.structure.files import File

    for path, content in reference_pages().items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """A link to a file of the checkout outside ``docs`` has no target in the site: name it."""
    return _LINK.sub(lambda m: f"{m[1]} (`{m[2][3:]}`)" if m[2][:3] == "../" else m[0], markdown)


def _top_level(name: str) -> Any:
    """``nanni_port`` loads its own names on first use, and its modules only when imported."""
    package, _, last = name.partition(".")
    return getattr(import_module(package), last, None) or import_module(name)


def _command_entry(words: tuple[str, ...]) -> str:
    from nanni_port.cli import main

    with redirect_stdout(io.StringIO()) as text:
        main([*words, "--help"])
    return f"\n## {' '.join(['nanni', *words])}\n\n```text\n{text.getvalue()}```\n"


def _entry(title: str, value: Any) -> str:
    """A heading, the call without annotations, and the docstring for mkdocstrings to fill in."""
    call, source = "", inspect.unwrap(value)
    if not (inspect.isclass(value) and issubclass(value, BaseException)):
        parameters = inspect.signature(value).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        call = f"`{value.__name__}{bare}`\n\n"
    return f"\n## {title}\n\n{call}::: {source.__module__}.{source.__qualname__}\n"
