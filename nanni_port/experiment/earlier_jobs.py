"""Find the jobs in run folders of formats 1 and 2, under the keys that those gave them.

Only the paper preset still computes what it did then.
"""

from dataclasses import asdict, replace
from typing import Any

from nanni_port.model.classifiers import RbfSvm
from nanni_port.model.jobs import Job
from nanni_port.model.members import CnnMember, SiameseMember
from nanni_port.model.recipe import Recipe
from nanni_port.networks.identity import described
from nanni_port.store.files import digest
from nanni_port.store.stages import JOBS, FolderStore
from nanni_port.training import RandomPairs

_OPTIONS_OF_FORMAT_1 = {"networks", "k", "input", "iterations", "batch_size", "seed", "precision"}
_OPTIONS_OF_FORMAT_1 |= {"cnns", "cnn_input", "epochs", "augment_cnns", "places365"}


def as_saved_earlier(job: Job, recipe: Recipe, data: str, store: FolderStore) -> Job:
    """The job as it ran then, if it is in ``store``: seeded by its fold, with no calibration."""
    if recipe.preset == "paper":
        for identity in filter(None, (_in_format_1(job, recipe), _in_format_2(job))):
            key = digest({}, [*identity[:2], data, *identity[2:]])[:32]
            if any((store.folder / JOBS).glob(f"{key}*")):
                own = {"draw": job.label["fold"], "calibration": (), "keeps_scores": True}
                return replace(job, earlier_key=key, **own)  # type: ignore[arg-type]
    return job


def _in_format_1(job: Job, recipe: Recipe) -> list[Any] | None:
    member, names, settings = job.member, ["seed", "precision"], dict[str, Any](revision=1)
    if set(recipe.overrides) - _OPTIONS_OF_FORMAT_1:
        return None
    if isinstance(member, SiameseMember):
        identity = [member.network.name, member.input, member.prototypes.k]
        names += ["preset", "iterations", "batch_size"]
    elif isinstance(member, CnnMember):
        identity = [member.network, member.input, None]
        names += ["epochs", "augment_cnns"]
        settings |= {"weights": member.checksum} if member.checksum else {}
    else:
        return None
    return [identity, settings | {name: getattr(recipe, name) for name in names}]


def _in_format_2(job: Job) -> list[Any] | None:
    member = job.member
    if isinstance(member, CnnMember):
        own = {"training": described(member.tuning), "checksum": member.checksum}
        own["network"] = member.network
    elif (
        isinstance(member, SiameseMember)
        and type(member.objective) is RandomPairs
        and isinstance(svm := member.classifier, RbfSvm)
        and not (member.objective.loss or svm.balanced or member.network.code)
    ):
        objective, network = asdict(member.objective), member.network
        del objective["loss"]
        own = {
            "network": [
                "Architecture",
                {"name": network.name, "code": None, "design": network.design},
            ],
            "objective": ["RandomPairs", objective],
            "prototypes": described(member.prototypes),
            "svm": ["UnitRangeSvm", {"cost": svm.cost, "gamma": svm.gamma}],
            "attempts": 3,
            "grows": False,
        }
    else:
        return None
    own |= {"held_out": [], "input": member.input, "precision": member.precision}
    return [[type(member).__name__, own], job.seed, None]
