"""Where the benchmarks run, and how large they are."""

import os

import torch

GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
# A rehearsal takes every contender through tiny inputs. Its timings mean nothing.
TINY = bool(os.environ.get("NANNI_BENCHMARKS_TINY"))
COLOURS = {1: "", 3: " in colour"}  # by channels, for a comparison's name
# The port's contenders, and the value of NANNI_CUDA for each.
FORMS = {"port": "cudnn"}
if GPU or TINY:
    FORMS |= {"port, split": "split", "port, triton": "triton"}


def size(full, tiny):
    return tiny if TINY else full
