"""The presets, as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nanni_port.model.descriptor import DescriptorMember
from nanni_port.model.fixed import FixedMember
from nanni_port.model.frozen import FrozenMember
from nanni_port.model.fusion import Fusion, sum_rule, weigh_by_evidence
from nanni_port.model.member import Member
from nanni_port.model.svm import StandardisedSvm, SvmSettings, UnitRangeSvm
from nanni_port.networks.toolbox import FUSIONS
from nanni_port.store.weights import Arrays
from nanni_port.training import BalancedBatches, Objective, RandomPairs

K_VALUES = (15, 30, 45, 60)
SMALL = ("Small80", "Small104", "Small144")
_ON_STATISTICS = StandardisedSvm(cost=10.0, width=0.25, floor=0.02)


@dataclass(frozen=True)
class Preset:
    """A Siamese member for each network and k, and members on features that need no training."""

    networks: tuple[str, ...]
    k: tuple[int, ...]
    input: str
    objective: Objective
    svm: SvmSettings
    fuse: Callable[[Sequence[Member], Sequence[Arrays], np.ndarray], Fusion]
    holds_out: bool = True  # whether members hold a slice out. If not, shorter rehearsals do
    grows: bool = True  # whether the networks and the number of samples set the iterations
    precision: str = "auto"
    fixed: tuple[FixedMember, ...] = ()


PRESETS = {
    "paper": Preset(
        FUSIONS["F_NN6"],
        K_VALUES,
        "hasc",
        RandomPairs(),
        UnitRangeSvm(),
        sum_rule,
        holds_out=False,
        grows=False,
        precision="float32",
    ),
    "quick": Preset(
        ("MultiScale",),
        (15,),
        "raw",
        BalancedBatches(),
        _ON_STATISTICS,
        weigh_by_evidence,
        fixed=(DescriptorMember(),),
    ),
    "best": Preset(
        ("ConvNeXt-Atto", "MultiScale"),
        (15,),
        "raw",
        BalancedBatches(),
        _ON_STATISTICS,
        weigh_by_evidence,
        fixed=(FrozenMember(network="ConvNeXt-Tiny"), FrozenMember(network="DINOv2-Small")),
    ),
}
