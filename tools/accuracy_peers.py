"""What people would pick instead: a pretrained network, frozen or fine-tuned."""

import math
from time import process_time

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.nn import functional

from nanni_port.engine.devices import autocast, place, seeded
from nanni_port.engine.projection import as_input, outputs
from nanni_port.model.inner_folds import inner_folds
from nanni_port.model.members.frozen import FrozenMember, frozen_statistics
from nanni_port.model.recipe import make_recipe
from nanni_port.model.views import Part, TrainingSet, Views
from nanni_port.networks.backbones import Backbone, PretrainedTwin, Trunk, weights_file
from nanni_port.networks.orientations import oriented
from nanni_port.networks.pooling import STATISTICS_PER_MAP
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.training.augmentation import augment
from nanni_port.training.symmetries import find_symmetries

CPU = torch.device("cpu")
_RATE = 1.5e-4  # the best of 1.5e-4, 4e-4 and 1e-3 on inner splits of Herlev and CAT
_BATCH, _SMOOTHING, _WEIGHT_DECAY, _WARM_UP = 32, 0.1, 0.05, 0.1
_COSTS = (0.01, 0.1, 1.0)


def fine_tuned(train: TrainingSet, test: Part, seconds: float) -> np.ndarray:
    """The test scores of ConvNeXt-Atto with a new last layer, after so many CPU-seconds.

    Every layer learns, by AdamW with warm-up and cosine decay. It has the presets' augmentation
    and precision, and its scores are averaged over every orientation that the data allow.
    """
    started, random, name = process_time(), np.random.default_rng(0), PretrainedTwin.NAME
    network = Backbone(name, train.channels, weights_file(name, None))
    place(network, CPU, "auto")
    with seeded(0):
        head = nn.Linear(network.features, train.classes)
    side, crop = network.input_shape[1], PretrainedTwin.crop
    images, codes = train.images("raw", side)[:], torch.from_numpy(train.codes).long()
    turns = find_symmetries(images, [random.permutation(m) for m in class_members(train.codes)])
    spread = as_input(network, images[random.permutation(len(images))[:256]]).std((0, 2, 3))
    parameters = [*network.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=_WEIGHT_DECAY, fused=True)
    waiting = np.empty(0, int)
    while (done := (process_time() - started) / seconds) < 1:
        while len(waiting) < _BATCH:
            waiting = np.r_[waiting, random.permutation(len(images))]
        rows, waiting = np.split(waiting, [_BATCH])
        batch = as_input(network, images[rows])
        crops = augment(batch, crop, crop / side, turns, spread[:, None, None], random)[0]
        with autocast(network.precision, CPU):
            logits = head(network(crops))
        functional.cross_entropy(logits.float(), codes[rows], label_smoothing=_SMOOTHING).backward()
        share = min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        optimiser.param_groups[0]["lr"] = _RATE * share
        optimiser.step()
        optimiser.zero_grad()
    unseen = torch.from_numpy(test.images("raw", side)[:])
    with torch.no_grad():
        each = [head(outputs(network, oriented(unseen, turn))).softmax(1) for turn in turns]
    return torch.stack(each).mean(0).numpy()


def frozen(train: TrainingSet, test: Part, groups: np.ndarray) -> np.ndarray:
    """The test scores of logistic regression on the mean and deviation of three stages' maps.

    Cross-validation on the training set chooses C, and one of the best preset's two networks.
    """
    trials = []
    for network in _frozen_networks(train.channels):
        x, unseen = (_means_and_deviations(network, part) for part in (train, test))
        trials += [(_held_out_accuracy(cost, x, train, groups), cost, x, unseen) for cost in _COSTS]
    _, cost, x, unseen = max(trials, key=lambda trial: trial[:2])
    return _regression(cost).fit(x, train.codes).predict_proba(unseen)


def frozen_seconds(pixels: np.ndarray) -> float:
    """The CPU time that the best preset's frozen networks take for each of these images."""
    networks = _frozen_networks(pixels.shape[1])
    started = process_time()
    for network in networks:
        frozen_statistics(network, Part(Views(pixels)))
    return (process_time() - started) / len(pixels)


def _frozen_networks(channels: int) -> list[Trunk]:
    members = make_recipe("best").members
    return [each.backbone(channels, CPU) for each in members if isinstance(each, FrozenMember)]


def _means_and_deviations(network: Trunk, part: Part) -> np.ndarray:
    ends = STATISTICS_PER_MAP * np.cumsum(network.widths)
    columns = []
    stages = np.hsplit(frozen_statistics(network, part), ends[:-1])
    for stage, width in zip(stages, network.widths, strict=True):
        columns += [stage[:, :width], stage[:, width:].reshape(len(part), width, -1).mean(2)]
    return np.hstack(columns)


def _held_out_accuracy(cost: float, x: np.ndarray, train: TrainingSet, groups: np.ndarray) -> int:
    right = 0
    for held in inner_folds(train.codes, groups, in_thirds=True).held:
        kept = np.delete(np.arange(len(train)), held)
        model = _regression(cost).fit(x[kept], train.codes[kept])
        right += int(np.sum(model.predict(x[held]) == train.codes[held]))
    return right


def _regression(cost: float) -> LogisticRegression:
    return make_pipeline(StandardScaler(), LogisticRegression(C=cost, max_iter=1000))
