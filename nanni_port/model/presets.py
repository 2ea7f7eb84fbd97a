"""The presets, as lists of members."""

from collections.abc import Sequence
from dataclasses import dataclass

from nanni_port.model.classifiers import RbfSvm, Ridge
from nanni_port.model.members import DescriptorMember, FrozenMember, Member, SiameseMember
from nanni_port.networks.toolbox import FUSIONS
from nanni_port.training import Prototypes, RandomPairs

K_VALUES = (15, 30, 45, 60)


@dataclass(frozen=True)
class Preset:
    """A list of members, and how they are fused. Options such as ``iterations`` change them all.

    Parameters
    ----------
    members : list of nanni_port.model.members.Member
    fusion : "weighted" or "sum"
        A weight for each kind of member, from held-out samples; or the paper's plain sum.
    published : bool
        Follow the paper: every network trains on the whole training set.
    name : str
        In results.
    """

    members: Sequence[Member]
    fusion: str = "weighted"
    published: bool = False
    name: str = "custom"


_MULTI_SCALE = SiameseMember("MultiScale", grows=True)
_FLAT = Ridge(cost=100.0, width=0.1)
_PAPER = [
    SiameseMember(name, "hasc", RandomPairs(), Prototypes(k), "float32", None, classifier=RbfSvm())
    for name in FUSIONS["F_NN6"]
    for k in K_VALUES
]
_BEST = [
    SiameseMember("ConvNeXt-Atto", grows=True),
    _MULTI_SCALE,
    FrozenMember("ConvNeXt-Tiny", classifier=_FLAT),
    FrozenMember("DINOv2-Small", classifier=_FLAT),
]
PRESETS = {
    "paper": Preset(_PAPER, "sum", published=True, name="paper"),
    "quick": Preset([_MULTI_SCALE, DescriptorMember()], name="quick"),
    "best": Preset(_BEST, name="best"),
}
