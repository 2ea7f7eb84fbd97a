"""Pin the digests of the portable arithmetic, as this machine computes them.

A pinned digest changes only with `nanni_port.engine.portable.REVISION`.
"""

import json
import platform

from nanni_port.conformance.cases.arithmetic import PINS, RUNS, digests
from nanni_port.conformance.recordings import COMMITTED, enter_in_manifest
from nanni_port.engine.portable import REVISION


def main() -> None:
    path, runs = COMMITTED / PINS, {run: digests(run) for run in RUNS}
    if path.exists() and (before := json.loads(path.read_bytes()))["revision"] == REVISION:
        for run, pins in before["runs"].items():
            if any(runs.get(run, {}).get(stage, pin) != pin for stage, pin in pins.items()):
                raise SystemExit(f"The bits of {run!r} have changed. Raise REVISION, or mend them.")
    path.write_text(json.dumps({"revision": REVISION, "runs": runs}, indent=1) + "\n", newline="\n")
    engine = f"nanni_port on {platform.system()} {platform.machine()}"
    enter_in_manifest(path, engine, "port", "The port's own results. No MATLAB is involved.")


if __name__ == "__main__":
    main()
