"""The members of an ensemble, and the base classes for members of your own."""

from nanni_port.model.members.base import FittedMember, Member
from nanni_port.model.members.cnn import CnnMember
from nanni_port.model.members.features import DescriptorMember, FeatureMember
from nanni_port.model.members.frozen import FrozenMember
from nanni_port.model.members.siamese import SiameseMember

__all__ = [
    "CnnMember",
    "DescriptorMember",
    "FeatureMember",
    "FittedMember",
    "FrozenMember",
    "Member",
    "SiameseMember",
]
