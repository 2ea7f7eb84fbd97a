"""How well models of the default preset flag samples that are unlike their training set.

Each DATA is a data set, followed by any options of ``nanni evaluate``, in quotes. One model is
trained on each set's first fold, with its last class left out. It is then shown that fold's test
samples, blanks, noise, and the other sets. Sounds count as their spectrograms.
"""

import shlex

import numpy as np
from sklearn.metrics import roc_auc_score
from typer import Typer, run

from nanni_port import DissimilarityClassifier
from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding
from nanni_port.experiment.plan import Plan
from nanni_port.io.dataset import read_dataset
from nanni_port.model.recipe import make_recipe

_OTHERS = 200  # samples of each other set


def main(data: list[str]) -> None:
    plans: dict[str, Plan] = {}

    @grouped
    def read(path: Data, reading: Folding) -> None:
        dataset = read_dataset(path, reading.options())
        plans[str(path)] = Plan.checked(make_recipe("quick"), [], dataset, folds=5)

    reader = Typer()
    reader.command()(read)
    for each in data:
        reader(shlex.split(each), standalone_mode=False)

    random = np.random.default_rng(0)
    strangers = {
        name: plan.reading.pixels[random.permutation(len(plan.reading.pixels))[:_OTHERS]].transpose(
            0, 2, 3, 1
        )
        for name, plan in plans.items()
    }
    shape = (20, 224, 224, 3)
    strangers["blanks"] = np.broadcast_to(np.linspace(0, 255, 20)[:, None, None, None], shape)
    faint = random.normal(128, np.linspace(3, 40, 20)[:, None, None, None], shape).clip(0, 255)
    strangers["noise"] = np.concatenate([random.integers(256, size=shape), faint])

    for name, plan in plans.items():
        (train, test), codes, groups = plan.splits[1], plan.codes, plan.data.groups
        images, is_new = plan.reading.pixels.transpose(0, 2, 3, 1), codes[test] == codes.max()
        train = train[codes[train] < codes.max()]
        model = DissimilarityClassifier()
        model.fit(images[train], codes[train], None if groups is None else groups[train])
        found = model.assess(images[test])
        far, sure = found.unfamiliarity, found.scores.max(axis=1)
        own = far[~is_new] > 1
        print(f"{name}\n  flagged of its own: {own.mean():.1%} of {len(own)}")
        for other in (each for each in strangers if each != name):
            flagged = model.unfamiliarity(strangers[other].astype(np.uint8)) > 1
            print(f"  flagged of {other}: {flagged.mean():.1%}")
        ours, plain = roc_auc_score(is_new, far), roc_auc_score(is_new, -sure)
        print(f"  AUC for the left-out class {plan.data.classes[-1]}: {ours:.2f}")
        print(f"  the same by the largest score: {plain:.2f}", flush=True)


if __name__ == "__main__":
    run(main)
