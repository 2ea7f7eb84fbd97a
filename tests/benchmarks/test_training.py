import numpy as np
import pytest
import torch
from torch.nn import functional

from nanni_port import DissimilarityClassifier
from nanni_port.compat.random import Stream
from nanni_port.engine.adam import Adam
from nanni_port.engine.devices import arithmetic, resident
from nanni_port.networks.registry import build_network
from nanni_port.toolbox.get_siamese_batch import draw_pairs
from nanni_port.toolbox.model_gradients import add_gradients
from nanni_port.toolbox.separate_classes_idx import class_members
from tests import peers
from tests.benchmarks.sizes import COLOURS, DEVICE, FORMS, GPU, TINY, size
from tests.samples import stripes

BATCH = size(180, 4)
PLAIN_CHUNK = BATCH if GPU else 30  # pairs; NN1's whole batch would take 13 GB


@pytest.mark.parametrize("contender", [*list(FORMS)[:2], "plain torch"])  # Triton does not train
@pytest.mark.parametrize("channels", [1] if GPU or TINY else [1, 3])
@pytest.mark.parametrize("name", size([f"NN{i}" for i in range(1, 9)], ["NN3"]))
def test_an_iteration(race, monkeypatch, name, channels, contender):
    stream, count = Stream(0), size(2700, 20)  # so many that the port seldom meets one twice
    twin = build_network(name, (channels, 224, 224), stream).to(DEVICE)
    head = [
        torch.tensor(0.01 * stream.randn(1, n)[0], device=DEVICE).float().requires_grad_()
        for n in (twin.features, 1)
    ]
    images = np.random.default_rng(0).integers(0, 256, (count, channels, 224, 224), np.uint8)
    first, second, same = draw_pairs(class_members(np.arange(count) % 10), BATCH, stream)

    if contender in FORMS:
        monkeypatch.setenv("NANNI_CUDA", FORMS[contender])
        adam, pixels = Adam([*twin.parameters(), *head], 1e-4), resident(images, head[0].device)

        def iterate(pairs=BATCH):
            with arithmetic("float32"):
                loss = add_gradients(
                    twin, *head, pixels, np.c_[first, second][:pairs], same[:pairs], 0
                )
            adam.step(1)
            twin.zero_grad()
            return loss

    else:
        plain = peers.plain_twin(twin).to(memory_format=torch.channels_last)
        adam = torch.optim.Adam([*plain.parameters(), *head], 1e-4, (0.9, 0.99), fused=True)
        pixels = torch.tensor(images, device=DEVICE).float()
        targets = torch.tensor(same, device=DEVICE).float()

        def iterate(pairs=BATCH):
            total = 0
            for rows in np.split(np.arange(pairs), range(PLAIN_CHUNK, pairs, PLAIN_CHUNK)):
                sides = (functional.dropout(pixels[x[rows]], twin.dropout) for x in (first, second))
                loss = peers.plain_loss(plain, *head, *sides, targets[rows])
                (loss * len(rows) / pairs).backward()
                total += loss.item() * len(rows) / pairs
            adam.step()
            adam.zero_grad()
            return total

    comparison = f"training on {count}{COLOURS[channels]}, {DEVICE}: {name}"
    warm = BATCH if contender in FORMS else PLAIN_CHUNK  # pairs that fill its memory
    warm_up, rounds = (iterate, 3) if GPU else (lambda: iterate(min(BATCH, warm)), 1)
    loss = race(comparison, contender, iterate, warm_up=warm_up, rounds=rounds, device=DEVICE)
    assert 0 < loss < 20


@pytest.mark.skipif(not (GPU or TINY), reason="it takes minutes on a CPU")
def test_a_fold_of_quick(race):
    images, labels = stripes(size(100, 5), tuple("abcdefghij")[: size(10, 2)], (224, 224))
    is_test = np.arange(len(images)) % 10 == 0
    brief = {"iterations": 1, "batch_size": 4}

    def fold(step=1, **options):
        classifier = DissimilarityClassifier(device=DEVICE, **options)
        classifier.fit(images[~is_test][::step], labels[~is_test][::step])
        return classifier.predict(images[is_test])

    predicted = race(
        f"a fold of quick on {(~is_test).sum()}, {DEVICE}",
        "port",
        lambda: fold(**size({}, brief)),
        warm_up=lambda: fold(size(10, 1), **brief),
        rounds=1,
        device=DEVICE,
    )
    assert (predicted == labels[is_test]).mean() >= size(0.5, 0) and len(predicted) == is_test.sum()
