"""Different code never shares a key, and the same code keeps its own."""

import json
from functools import partial

import pytest
import torch
from torch import nn

from nanni_port.networks.identity import described
from nanni_port.networks.registry import find_network


def closure(value):
    def recursive(x):
        return recursive(x - 1) if x else value

    return recursive


def default(value):
    return lambda x, value=value: x + value


def typed_in(value):
    return eval(f"lambda x: x + {value}")


def seeded(value):
    with torch.random.fork_rng([]):
        torch.manual_seed(value)
        return nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2))


def local_class(value):
    class Net(nn.Linear):
        def __init__(self):
            super().__init__(3, value)

    return Net


class Settings:
    def __init__(self, value):
        self.value = value


class Instance:
    def __init__(self, value):
        self.settings = {"margins": torch.arange(5000) == 2500 + value}

    def __call__(self, x):
        return x


MAKERS = {
    "closure": closure,
    "default": default,
    "typed in": typed_in,
    "partial": lambda value: partial(nn.Linear, 3, out_features=value),
    "instance": Instance,
    "local class": local_class,
    "plain object": lambda value: closure(Settings(value)),
    "method": lambda value: Instance(value).__call__,
    "starting weights": seeded,
    "module's setting": nn.LeakyReLU,
    "one of two lambdas": lambda value: (lambda x: x + 1, lambda x: x - 1)[value - 1],
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("wrap", [lambda code: code, find_network], ids=["loss", "network"])
def test_code_counts_by_what_it_holds(make, wrap):
    first, again, other = (json.dumps(described(wrap(make(value)))) for value in (1, 1, 2))
    assert first == again != other


def test_a_module_whose_weights_are_not_made_yet():
    assert find_network(nn.LazyLinear(2)).code != find_network(nn.LazyLinear(3)).code
