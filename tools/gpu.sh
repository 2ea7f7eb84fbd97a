#!/usr/bin/env bash
# On a CUDA machine, from a checkout that need not be installed. See docs/architecture.md.
# Usage: tools/gpu.sh FOLDER [--stages A,B] [--minutes N] [--rehearse]
root=$(realpath "$(dirname "$0")/..")
PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}" exec python3 -m tools.gpu_checks "$@"
