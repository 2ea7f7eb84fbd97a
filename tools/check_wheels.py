"""Check that every platform that docs/install.md names has wheels of the dependencies.

uv resolves for another system from the index's metadata. pip cannot: it judges markers by this one.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()
COMPILED = "mat-io"  # it has no wheel for this Python, so pip compiles it
PLATFORMS = {
    "Linux on x86-64": "x86_64-manylinux_2_28",
    "Windows on x86-64": "x86_64-pc-windows-msvc",
    "macOS on Apple silicon": "aarch64-apple-darwin",
}
OLDEST_MACOS = "14.0"


def problem(platform: str) -> str:
    """Why the package and its extras do not resolve to wheels there, or nothing if they do."""
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "--quiet", "pyproject.toml"),
        *("--extra", "cnn", "--extra", "cluster", "--only-binary", ":all:"),
        *("--python-platform", platform, "--python-version", PYTHON, "--no-binary", COMPILED),
    ]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    return (done.stderr or "uv failed") if done.returncode else ""


def main() -> int:
    status = 0
    for name, platform in PLATFORMS.items():
        found = problem(platform)
        print(f"{name}, Python {PYTHON}: {found or 'wheels exist'}", flush=True)
        status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main())
