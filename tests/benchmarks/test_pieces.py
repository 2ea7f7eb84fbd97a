import numpy as np
import pytest
import torch
from joblib import parallel_config
from skimage import data
from sklearn.cluster import KMeans
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from nanni_port.compat.random import Stream
from nanni_port.model.classifiers.svm import PAPER_COST, PAPER_GAMMA, fit_paper_svm
from nanni_port.model.presets import K_VALUES
from nanni_port.networks.registry import build_network
from nanni_port.toolbox.clustering import Clusterer
from nanni_port.toolbox.hasc.hasc_image import hasc_image
from nanni_port.toolbox.stacks import from_batch
from tests import peers
from tests.benchmarks.sizes import size


def crops(count):
    photograph, corners = data.camera(), np.random.default_rng(0).integers(0, 288, (count, 2))
    return np.array([photograph[None, y : y + 224, x : x + 224] for y, x in corners])


def entries(peer):
    return pytest.mark.parametrize("contender", ["port", peer])


@entries("scikit-learn")
def test_prototypes(race, contender):
    images = crops(size(270, 60))[..., :: size(1, 8)].astype(np.float32)

    def port():
        clusterer = Clusterer(from_batch(images), np.ones(len(images)))
        return [clusterer.centroids(k, Stream(0))[0].T for k in K_VALUES]

    def peer():
        rows = images.reshape(len(images), -1)
        return [KMeans(k, n_init=1, random_state=0).fit(rows).cluster_centers_ for k in K_VALUES]

    found = race("prototypes, 270 images, four k", contender, port if contender == "port" else peer)
    assert tuple(map(len, found)) == K_VALUES


@entries("scikit-learn")
def test_svm(race, contender):
    """Like a trained space, the 600 features follow from a few that hold the class."""
    random, codes = np.random.default_rng(0), np.arange(size(2700, 100)) % 10
    hidden = random.normal(size=(len(codes), 20)) + 3 * np.eye(20)[codes]
    x = 1 / (1 + np.exp(hidden @ random.normal(0, 0.3, (20, 600))))

    def peer():
        svms = OneVsRestClassifier(SVC(C=PAPER_COST, gamma=PAPER_GAMMA))
        with parallel_config("threading", n_jobs=torch.get_num_threads()):  # SVC releases the GIL
            return svms.fit(minmax_scale(x), codes)

    svm = race(
        "SVM, 2,700 × 600",
        contender,
        (lambda: fit_paper_svm(x, codes)) if contender == "port" else peer,
    )
    scores = svm.scores(x) if contender == "port" else svm.decision_function(minmax_scale(x))
    assert (scores.argmax(1) == codes).all()


@entries("SciPy and NumPy")
def test_hasc_image(race, contender):
    images, plain = crops(size(200, 2)), peers.plain_hasc(224, 224)
    work = {
        "port": lambda: hasc_image(from_batch(images))[:, :, 0, 0],
        "SciPy and NumPy": lambda: np.array([plain(image[0]) for image in images])[0],
    }
    first = race("HASC image", contender, work[contender], items=len(images))
    np.testing.assert_allclose(first, plain(images[0, 0]), 0, 1e-9)


@entries("NumPy")
def test_seeded_weights(race, contender):
    name = size("NN1", "NN3")
    count = sum(p.numel() for p in build_network(name, (1, 224, 224)).parameters())
    work = {
        "port": lambda: build_network(name, (1, 224, 224), Stream(0)).dense[0].detach().numpy(),
        "NumPy": lambda: np.random.default_rng(0).standard_normal(count),
    }
    assert race("seeded weights of NN1", contender, work[contender]).size > size(94e6, 1e6)
