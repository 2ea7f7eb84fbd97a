"""Install the package in a new environment outside the checkout, and use it as a user would.

It needs only Python's own library, so it can be the first thing that runs on a machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DRAW_CHARACTERS = """
from pathlib import Path
from PIL import Image, ImageDraw
for shape in ("ellipse", "line"):
    for path, side in ((Path("support", shape, "1.png"), 90), (Path(f"{shape}.png"), 300)):
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.new("L", (side, side), "white")
        getattr(ImageDraw.Draw(image), shape)((9, 12, side - 9, side - 12), width=3)
        image.save(path)
"""
# A case for each of the suite's kinds of data file; the tests run all the cases.
CASES = ("imresize", "load", "svmtrain", "NN3, grey")


def check(source: str, folder: Path, environment: Path) -> None:
    """Install into ``environment``, and run the commands in the empty ``folder``."""
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "NANNI_EXTERNAL")}
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    python, nanni = scripts / "python", scripts / "nanni"

    def call(*words: object, status: int = 0, says: str = "") -> None:
        command = [str(word) for word in words]
        done = subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, errors="replace"
        )
        if done.returncode != status or says not in done.stdout + done.stderr:
            raise SystemExit(
                f"{' '.join(command)} should end with {status} and say {says!r}:\n"
                f"{done.stdout}{done.stderr}"
            )

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        requirement = str(next(folder.glob("*.whl")))
    venv.create(environment, with_pip=True)
    call(python, "-m", "pip", "install", requirement)

    call(python, "-c", DRAW_CHARACTERS)
    call(nanni, "demo", "--out", "demo", says="Accuracy")
    call(nanni, "oneshot", "classify", "support", "ellipse.png", says="ellipse.png,ellipse,")
    call(nanni, "audit", says="Table 1")
    call(nanni, "demo", "--cnns", "VGG16", status=2, says='pip install ".[cnn]"')
    only = [word for case in CASES for word in ("--only", case)]
    call(nanni, "conformance", *only, "--junit", "junit.xml", says="Not run: 3.")

    # A developer installs the checkout over the package that has just run.
    call(python, "-m", "pip", "install", "--no-deps", "--editable", ROOT)
    call(nanni, "audit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source",
        choices=["wheel", "git"],
        help="a wheel built from the working tree, or the last commit by its git URL",
    )
    parser.add_argument("--keep", type=Path, help="make the environment here, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        check(options.source, Path(name), (options.keep or Path(name, "venv")).resolve())
    print(f"An install from {options.source} works.")


if __name__ == "__main__":
    main()
