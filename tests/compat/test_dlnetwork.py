"""Networks written as in MATLAB, and custom training loops."""

import copy
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate

from nanni_port import DissimilarityClassifier, DissimilaritySpace
from nanni_port import matlab as m
from nanni_port.compat.dlarray import untraced
from nanni_port.compat.dlnetwork import learnables
from nanni_port.compat.random import Stream
from nanni_port.engine.chain import parse, spelled
from nanni_port.errors import InputError
from nanni_port.networks.identity import described
from nanni_port.networks.registry import build_network, find_network
from nanni_port.networks.toolbox import TOPOLOGIES
from tests.samples import stripes

NARROW = {"WeightsInitializer": "narrow-normal", "BiasInitializer": "narrow-normal"}
IMAGES = np.random.default_rng(0).random((36, 32, 1, 8))
LABELS = ["b", "a"] * 4
HEAD = {"FcWeights": np.linspace(-1, 1, 5)[None], "FcBias": np.array([[0.1]])}


def layers(*middle, size=(36, 32), **input_options):
    first = m.imageInputLayer(size, **{"Normalization": "none"} | input_options)
    return [first, m.convolution2dLayer(3, 4), *middle, m.fullyConnectedLayer(5)]


def network(*middle, **options):
    return m.dlnetwork(layers(*middle, **options), stream=Stream(0), device="cpu")


def model_loss(net, head, x1, x2, same):
    y = m.forwardSiamese(net, head, m.dlarray(x1, "SSCB"), x2)
    y[y < 1e-7] = 1e-7
    loss = np.mean(-same * np.log(y) - (1 - same) * np.log(1 - y))
    return loss, *m.dlgradient(loss, net.Learnables, head)


@pytest.mark.parametrize("name", [f"NN{n}" for n in range(1, 9)])
def test_the_toolboxs_networks_written_as_layers_are_the_same_networks(name):
    written = [m.imageInputLayer([224, 224, 1], "Normalization", "none")]
    for word in parse(TOPOLOGIES[name].layers):
        size, stride = word.size[0], word.stride[0]
        written += {
            "conv": lambda w=word, size=size, stride=stride: [
                m.groupedConvolution2dLayer(size, w.filters, w.groups)
                if w.groups > 1
                else m.convolution2dLayer(size, w.filters, "Stride", stride, **NARROW)
            ],
            "pool": lambda: [m.maxPooling2dLayer(2, "Stride", 2)],
            "relu": lambda: [m.reluLayer()],
            "leaky": lambda: [m.leakyReluLayer()],
            "dropout": lambda: [m.dropoutLayer()],
        }[word.kind]()
    ours = m.dlnetwork(
        [*written, m.fullyConnectedLayer(2, **NARROW)], stream=Stream(1), device="cpu"
    )
    named = build_network(f"{TOPOLOGIES[name].layers} fc2", (1, 224, 224), Stream(1))
    torch.testing.assert_close(ours.state_dict(), named.state_dict(), rtol=0, atol=0)
    assert ours.is_portable and (ours.blocks, ours.dropout) == (named.blocks, named.dropout)


def test_a_custom_loop_ends_where_the_built_in_one_does():
    chain = layers(m.reluLayer(), m.maxPooling2dLayer(2, "Stride", 2))
    options = {"stream": Stream(2), "precision": "float64", "execution_environment": "cpu"}
    expected, _ = m.trainSiamese_Summer2020(IMAGES, LABELS, 3, 6, 1e-3, metodo=chain, **options)
    stream = Stream(2)
    net = first = m.dlnetwork(chain, stream=stream, device="cpu", precision="float64")
    start = copy.deepcopy(learnables(net))
    head = {"FcWeights": 0.01 * stream.randn(1, 5), "FcBias": 0.01 * stream.randn(1, 1)}
    averages, head_averages, losses = [[], []], [[], []], []
    for i in (1, 2, 3):
        batch = m.getSiameseBatch(IMAGES, LABELS, 6, stream=stream)
        loss, gradients, head_gradients = m.dlfeval(model_loss, net, head, *batch)
        if i < 3:
            net, *averages = m.adamupdate(net, gradients, *averages, i, 1e-3, 0.9, 0.99)
        else:
            state = gradients, *averages, i, 1e-3, 0.9, 0.99
            net.Learnables, *averages = m.adamupdate(net.Learnables, *state)
        head, *head_averages = m.adamupdate(
            head, head_gradients, *head_averages, i, 1e-3, 0.9, 0.99
        )
        losses.append(float(loss))
    np.testing.assert_allclose(losses, expected.losses, 1e-12)
    torch.testing.assert_close(net.state_dict(), expected.state_dict(), rtol=0, atol=1e-9)
    np.testing.assert_equal(learnables(first), start)


@pytest.mark.parametrize(
    "middle",
    [[], [m.tanhLayer()], [m.fullyConnectedLayer(3), m.softmaxLayer()]],
    ids=["kernels", "torch", "kernels and torch"],
)
def test_gradients_by_weights_and_by_repeated_images_are_plain_torchs(middle, device):
    net = m.dlnetwork(layers(*middle, Normalization="zscore", Mean=0.4), device=device)
    x = IMAGES[..., [0, 1, 0, 2]]

    def gradients(net, x):
        loss = (m.forward(net, x) ** 2).sum() + m.forward(net, x[..., :2]).sum()
        return m.dlgradient(loss + (net.Learnables.Value[0] ** 2).sum(), net.Learnables, x)

    by_weights, by_images = m.dlfeval(gradients, net, m.dlarray(x, "SSCB"))
    plain, images = copy.deepcopy(net).cpu().double(), torch.tensor(x, requires_grad=True)
    y, weight = plain(images.permute(3, 2, 0, 1)), next(plain.parameters())
    ((y**2).sum() + y[:2].sum() + (weight**2).sum()).backward()
    np.testing.assert_allclose(by_weights[0], weight.grad, 1e-3, 1e-5)
    np.testing.assert_allclose(by_images, images.grad, 1e-3, 1e-5)
    assert by_weights.Layer[-1] == net.Layers[-1].Name and bool(net.blocks) == (len(middle) != 1)


def test_an_image_passes_once_in_one_dlfeval_unless_it_has_changed():
    net, passed, x = network(), [], IMAGES.copy()
    net.register_forward_pre_hook(lambda _, inputs: passed.append(len(inputs[0])))

    def outputs(net):
        first = m.forward(net, x[..., [0, 1, 0]])
        x[0, 1, 0, 1] += 1
        return first, m.forward(net, x[..., :3])

    _, second = m.dlfeval(outputs, net)
    assert passed == [2, 2]
    np.testing.assert_allclose(second, m.predict(net, x[..., :3]), 0, 1e-5)


def test_batch_norms_state_changes_only_when_it_is_assigned():
    net = network(m.batchNormalizationLayer(VarianceDecay=0.5))
    maps = m.predict(m.dlnetwork(net.Layers[:2]), IMAGES)
    before = m.predict(net, IMAGES)
    y, state = m.forward(net, IMAGES, nargout=2)
    m.forwardSiamese(net, HEAD, IMAGES, IMAGES)
    m.modelGradients(net, HEAD, IMAGES, IMAGES, [0, 1] * 4)
    assert np.array_equal(m.predict(net, IMAGES), before) and not np.allclose(y, before)
    net.State = state
    mean, variance = untraced(net.State)
    np.testing.assert_allclose(mean.ravel(), 0.1 * maps.mean((0, 1, 3)), 1e-4)
    np.testing.assert_allclose(variance.ravel(), 0.5 + 0.5 * maps.var((0, 1, 3)), 1e-4)
    assert net.Learnables.Parameter[2:4] == ["Offset", "Scale"] and net.Learnables[3].min() == 1


@pytest.mark.parametrize("place", [1, 2])
def test_dropout_differs_from_pass_to_pass_and_repeats_from_a_seed(place):
    chain = layers()
    chain.insert(place, m.dropoutLayer())
    runs = []
    for _ in range(2):
        m.rng(4)
        net = m.dlnetwork(chain)
        runs.append([m.extractdata(m.forward(net, IMAGES)) for _ in range(2)])
    assert np.array_equal(*runs) and not np.allclose(*runs[0])


def test_learnables_are_assigned_as_in_matlab_and_rate_factors_count():
    frozen = m.groupedConvolution2dLayer(2, 3, "channel-wise", WeightLearnRateFactor=0, Name="g")
    net = network(frozen)
    old = net.Learnables
    assert old.Layer == ["conv", "conv", "g", "g", "fc", "fc"] and old[2].shape == (2, 2, 1, 3, 4)
    net.Learnables.Value[1] = np.arange(4.0)
    assert net.Layers[1].Bias.ravel().tolist() == [0, 1, 2, 3] and not old[1].any()
    with pytest.raises(InputError, match="conv's Bias must be 1×1×4; got 3"):
        net.Learnables.Value[1] = np.arange(3.0)
    stepped = m.adamupdate(net, m.dlupdate(lambda w: w * 0 + 1, old), [], [], 1)[0]
    trained = m.trainSiamese_Summer2020(IMAGES, LABELS, 1, 4, metodo=net)[0]
    for new in (stepped, pickle.loads(pickle.dumps(trained))):
        same = map(np.array_equal, learnables(new), learnables(net))
        assert list(same)[:4] == [False, False, True, False]


@pytest.mark.parametrize(
    ("rule", "deviation"),
    [("glorot", (2 / (72 + 360)) ** 0.5), ("he", (2 / 72) ** 0.5), ("narrow-normal", 0.01)],
)
def test_initialisers_have_their_documented_spread(rule, deviation):
    chain = [m.imageInputLayer([3, 3, 8]), m.convolution2dLayer(3, 40, WeightsInitializer=rule)]
    weights = m.dlnetwork(chain, stream=Stream(0)).Layers[1].Weights
    assert weights.std() == pytest.approx(deviation, rel=0.04)


def test_orthogonal_weights_and_a_function_of_the_size():
    dense = m.fullyConnectedLayer(3, WeightsInitializer="orthogonal", BiasInitializer=np.ones)
    _, made = m.dlnetwork([m.featureInputLayer(7), dense]).Layers
    np.testing.assert_allclose(made.Weights @ made.Weights.T, np.eye(3), atol=1e-6)
    assert made.Bias.tolist() == [[1]] * 3


@pytest.mark.parametrize(
    ("fill", "mode"),
    [
        (2.5, "constant"),
        ("replicate", "nearest"),
        ("symmetric-include-edge", "reflect"),
        ("symmetric-exclude-edge", "mirror"),
    ],
)
def test_padding_values_and_dilation(fill, mode):
    options = {"Padding": "same", "PaddingValue": fill, "DilationFactor": [2, 1]}
    net = m.dlnetwork([m.imageInputLayer([36, 32]), m.convolution2dLayer([3, 5], 1, **options)])
    window = np.zeros((5, 5))
    window[::2] = net.Layers[1].Weights.squeeze()
    expected = correlate(IMAGES[..., 0, 0], window, mode=mode, cval=2.5)
    np.testing.assert_allclose(m.predict(net, IMAGES[..., 0, 0]).squeeze(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"Mean": IMAGES[..., 0]}, IMAGES - IMAGES[..., :1]),
        ({"Normalization": "zscore", "Mean": 2, "StandardDeviation": 4}, (IMAGES - 2) / 4),
        ({"Normalization": "rescale-zero-one", "Min": -1, "Max": 3}, (IMAGES + 1) / 4),
        ({"Normalization": "rescale-symmetric", "Min": -1, "Max": 3}, (IMAGES + 1) / 2 - 1),
    ],
)
def test_the_input_layer_normalises(options, expected):
    net = m.dlnetwork(
        [m.imageInputLayer([36, 32], **options), m.convolution2dLayer(1, 1, Weights=1)]
    )
    np.testing.assert_allclose(m.predict(net, IMAGES), expected, atol=1e-6)


WORDS = """conv3x4 conv1_3x2*2/1_2+same conv2x4+0_1_2_0~2@replicate conv2x2+1@-0.5
pool pool3/2+same avgpool2_1/1+same@mean batchnorm batchnorm0.001 leaky0.2
relu tanh sigmoid softmax dropout0.25"""


@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=4),
    st.sampled_from(["fc3", "globalavgpool flatten", "globalpool fc4 batchnorm fc2"]),
)
def test_any_chain_is_the_same_as_a_string_as_layers_and_in_a_mat_file(
    tmp_path_factory, words, end
):
    text = " ".join(["conv3x2", *words, end])
    net = build_network(text, (1, 36, 32), Stream(0))
    net.State = m.forward(net, IMAGES, nargout=2)[1]
    assert spelled(net.chain) == text and find_network(net).name == f"input36_32_1 {text}"
    m.save(path := tmp_path_factory.mktemp("chain") / "net.mat", net=net)
    for same in (m.dlnetwork(net.Layers), m.load(path)["net"]):
        np.testing.assert_allclose(m.predict(same, IMAGES), m.predict(net, IMAGES), 1e-4, 1e-7)


@pytest.mark.parametrize("preset", ["paper", "quick"])
@pytest.mark.parametrize("size", [(40, 40, 1), (40, 30, 3)])
def test_a_network_goes_to_an_estimator_and_into_a_model_file_as_data(preset, size, tmp_path):
    middle = m.batchNormalizationLayer(), m.averagePooling2dLayer(4, Stride=4, Padding="same")
    net = network(*middle, size=size, Normalization="rescale-zero-one", Min=0, Max=255)
    (x, y), before = stripes(), copy.deepcopy(learnables(net))
    model = DissimilaritySpace(preset, net, input="raw", k=2, iterations=2, batch_size=4).fit(x, y)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(
        DissimilaritySpace.load(tmp_path / "m").transform(x), model.transform(x)
    )
    np.testing.assert_equal(learnables(net), before)


def test_networks_that_start_differently_are_told_apart():
    net, other = network(), network()
    assert described(find_network(net)) == described(find_network(other))
    other.Learnables.Value[1] = np.ones(4)
    he = [*layers()[:-1], m.fullyConnectedLayer(5, WeightsInitializer="he")]
    found = [find_network(each) for each in (net, other, layers(), m.layerGraph(he))]
    assert len({each.name for each in found}) == 1 and len({str(described(x)) for x in found}) == 4


def test_a_layer_string_gives_its_input_size_to_an_estimator():
    model = DissimilarityClassifier(
        "paper", "input20 conv3x4+1 batchnorm relu fc6", k=2, iterations=1
    )
    assert model.fit(*stripes()).members_[0].space.network.input_shape == (1, 20, 20)


def test_mathworks_forms_of_the_siamese_functions():
    net = network()
    four = m.predictSiamese(net, HEAD, m.dlarray(IMAGES, "SSCB"), IMAGES[..., ::-1])
    np.testing.assert_allclose(four, m.forwardSiamese(net, HEAD, IMAGES, IMAGES[..., ::-1]), 1e-5)
    pairs = m.dlarray(IMAGES, "SSCB"), IMAGES[..., ::-1], np.array([[0, 1] * 4])
    theirs = m.dlfeval(m.modelGradients, net, HEAD, *pairs)
    assert theirs[2] == pytest.approx(float(m.dlfeval(model_loss, net, HEAD, *pairs)[0]))


def test_a_module_under_the_matlab_names_gets_the_pixels_as_they_are():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(36 * 32, 2))
    options = {"metodo": module, "input_size": (36, 32), "execution_environment": "cpu"}
    net, _ = m.trainSiamese_Summer2020(IMAGES, LABELS, 0, **options)
    expected = module(torch.tensor(IMAGES).permute(3, 2, 0, 1).float()).detach().T
    np.testing.assert_allclose(m.predict(net, IMAGES), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.convolution2dLayer(3), "needs its NumFilters"),
        (lambda: m.convolution2dLayer(3, 4, "Colour", 1), "Colour"),
        (lambda: m.convolution2dLayer(3, 4, Padding=[1, 2, 3]), "Padding takes 1 or 2 or 4"),
        (lambda: m.fullyConnectedLayer(2, WeightsInitializer="lecun"), "lecun"),
        (lambda: m.dropoutLayer(1), "below 1"),
        (lambda: network(m.reluLayer), "found function"),
        (lambda: network(m.reluLayer(Name="a"), m.tanhLayer(Name="a")), "the name 'a'"),
        (lambda: network(m.maxPooling2dLayer(35)), "pool35/1 gets maps of 34×30"),
        (lambda: network(m.groupedConvolution2dLayer(1, 1, 3)), "4 channels"),
        (lambda: network(m.fullyConnectedLayer(2, Weights=np.eye(2))), "fc_1's Weights must be"),
        (lambda: network(Normalization="zerocenter", Mean=[1, 2]), "Mean must be"),
        (lambda: m.dlnetwork(layers()[1:]), "first layer"),
        (lambda: m.predict(network(), IMAGES[1:]), "takes 36×32×1 images, not 35×32×1"),
        (lambda: m.getSiameseBatch(IMAGES + np.r_[np.nan, [0] * 7], LABELS, 99), "in image 1 "),
        (lambda: m.classify(network(), IMAGES), "classification layer"),
        (
            lambda: m.trainSiamese_Summer2020(IMAGES, LABELS, metodo="conv3x2"),
            r"input_size=\(36, 32",
        ),
        (lambda: find_network([m.featureInputLayer(2), m.fullyConnectedLayer(2)]), "features"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
