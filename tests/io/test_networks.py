import numpy as np
import pytest
from matio.utils.matclass import MatlabOpaque

from nanni_port import matlab
from nanni_port.compat.dlnetwork import learnables
from nanni_port.errors import InputError
from nanni_port.io import networks
from nanni_port.io.mat import properties, read_mat, write_mat
from tests.samples import small_twin

HEAD = {"FcWeights": np.linspace(-1, 1, 9)[None], "FcBias": np.array([[0.5]])}
LAYERS = "dropout conv3x4/2 leaky pool conv2x3*2 relu"


@pytest.mark.parametrize("channels", [1, 3])
def test_a_network_goes_to_plain_arrays_and_back(tmp_path, channels):
    twin = small_twin(LAYERS, (channels, 24, 20))
    networks.save_network(tmp_path / "net.mat", twin, HEAD)
    loaded, head = networks.load_network(tmp_path / "net.mat", "cpu")
    assert (loaded.layers, loaded.input_shape) == (LAYERS, twin.input_shape)
    np.testing.assert_equal([learnables(loaded), head], [learnables(twin), HEAD])


def test_a_file_with_only_a_layer_string_opens(tmp_path):
    twin = small_twin(LAYERS)
    fields = {"layers": LAYERS, "inputSize": np.array([24, 20, 1]), "learnables": learnables(twin)}
    write_mat(tmp_path / "net.mat", fields | {"fcParams": HEAD})
    np.testing.assert_equal(
        learnables(networks.load_network(tmp_path / "net.mat")[0]), learnables(twin)
    )


def saved(matlab_class, **fields):
    return MatlabOpaque({"any": fields}, matlab_class)


def dag(links, **changes):
    """No public file has a grouped layer or a DAGNetwork chain. These copy real files' forms."""
    values = learnables(small_twin("conv2x3*2 relu", (2, 5, 4)))
    w = [{"Value": value, "LearnRateFactor": 1, "L2Factor": 1} for value in values]
    grouped = {"FilterSize": [2, 2], "NumGroups": 2, "NumFiltersPerGroup": 3}
    w[2]["Value"] = values[2].T.reshape(4, 3, 6, 9, order="F")
    layers = {
        "fc": ("FullyConnectedLayer", {"OutputSize": [1, 1, 9], "Weights": w[2], "Bias": w[3]}),
        "tanh/1": ("ReLULayer", {}),
        "in": ("ImageInputLayer", {"InputSize": [5, 4, 2], "Normalization": []}),
        "conv": ("GroupedConvolution2DLayer", grouped | {"Weights": w[0], "Bias": w[1]}),
    }
    objects = [
        saved(f"nnet.cnn.layer.{kind}", Name=name, **fields | changes.get(name, {}))
        for name, (kind, fields) in layers.items()
    ]
    sources, destinations = zip(*(link.split(">") for link in links.split()), strict=True)
    return saved(
        "DAGNetwork", Layers=objects, Connections={"Source": sources, "Destination": destinations}
    )


CHAIN = "tanh/1>fc/in in>conv conv/out>tanh/1"


def test_layers_are_known_by_their_class_and_ordered_by_their_connections():
    x = matlab.randn(5, 4, 2, 3)
    expected = matlab.predict(small_twin("conv2x3*2 relu", (2, 5, 4)), x)
    np.testing.assert_array_equal(
        matlab.predict(networks.as_network(dag(CHAIN), ""), x), expected.T
    )


@pytest.mark.parametrize(
    ("links", "changes", "message"),
    [
        (f"{CHAIN} conv>fc", {}, "conv feeds several"),
        ("in>conv conv>tanh/1", {}, "lies apart"),
        (CHAIN, {"in": {"Normalization": {"Type": "custom"}}}, r"in \(ImageInputLayer\): it has a"),
        (
            CHAIN,
            {"fc": {"Bias": {"Value": [], "LearnRateFactor": 1, "L2Factor": 1}}},
            "fc has no Bias",
        ),
    ],
)
def test_what_is_no_trained_chain_is_refused(links, changes, message):
    with pytest.raises(InputError, match=message):
        networks.as_network(dag(links, **changes), "")


def test_a_real_head_is_read(external):
    head = networks.load_fc_params(external / "matlab_outputs/networks/fcParams.mat")
    assert head["FcWeights"].shape == (1, 2048)
    assert head["FcBias"].item() == pytest.approx(0.0653997)


@pytest.mark.parametrize(
    ("file", "layers", "size"),
    [
        ("conv_dlnetwork_2024", "conv1_3x32+same relu pool1_2+same flatten fc32", (6, 2)),
        ("releases/dlnetwork_2024_conv", "relu pool3/2+same conv3x24+same batchnorm", (8, 2)),
        ("releases/dlnetwork_2025", "fc128 relu", (1, 2)),
        ("releases/series_2017", "normalise conv5x3/3+2 relu pool3 fc40 softmax", (2, 40)),
    ],
)
def test_real_networks_are_rebuilt_and_saved_again(external, tmp_path, nanni, file, layers, size):
    path = external / f"matlab_outputs/networks/{file}.mat"
    ((name, net),) = matlab.load(path).items()
    channels, height, width = net.input_shape
    x = matlab.rand(height, width, channels, 2) if net.takes_images else matlab.rand(2, channels)
    assert layers in net.layers and matlab.predict(net, x).shape == size
    matlab.save(copy := tmp_path / "copy.mat", {name: net}, "-v7.3")
    np.testing.assert_array_equal(
        matlab.predict(matlab.load(copy)[name], x), matlab.predict(net, x)
    )
    status, out, _ = nanni("compare", copy, path)
    assert status == 0 and "All 1 agree" in out


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("dag_2022_v73", r"addition_1 \(AdditionLayer\)"),
        ("dlnetwork_2019_transposed", r"transpose1 \(TransposedConvolution2DLayer\)"),
        (
            "dlnetwork_2022_unordered",
            r"supported:\n  pass_through_layer .*\n  layer \(FunctionLayer\)$",
        ),
        ("dlnetwork_2024_v73", r"conv_1 \(SpikingLayer\)"),
        ("series_2024_v73", r"supported:\n  transposed-conv .*\n  dice .*$"),
    ],
)
def test_real_networks_with_other_layers_are_refused_by_name(external, file, message):
    with pytest.raises(InputError, match=message):
        matlab.load(external / f"matlab_outputs/networks/releases/{file}.mat")


def test_same_padding_is_what_matlab_saved(external):
    """Even filters and strided pools, from a v7.3 file and a v7 one."""
    for file in ("dag_2022_v73", "dlnetwork_2024_conv"):
        (net,) = read_mat(external / f"matlab_outputs/networks/releases/{file}.mat").values()
        graph = properties(net)
        objects = (
            properties(graph["LayerGraph"])["Layers"] if "LayerGraph" in graph else graph["Layers"]
        )
        if file.startswith("dag"):  # as a chain, without its additions and its resizing
            objects = [
                x for x in objects if not x.classname.endswith(("AdditionLayer", "Resize2DLayer"))
            ]
        ours = networks.as_network(saved("SeriesNetwork", Layers=objects), "").Layers
        pairs = [
            (x, properties(y)) for x, y in zip(ours, objects, strict=True) if "Padding" in x.values
        ]
        assert [list(x.PaddingSize) for x, _ in pairs] == [
            y["PaddingSize"][0].tolist() for _, y in pairs
        ]
        assert any(x.PaddingSize[0] != x.PaddingSize[1] for x, _ in pairs)


def test_a_workspace_opens_without_the_network_that_is_refused(external):
    with pytest.warns(UserWarning, match="dts1"):
        found = matlab.load(external / "matlab_outputs/training/adam_2022.mat")
    with pytest.raises(InputError, match="dts1"):
        matlab.predict(found["net"], found["dataSet"]["XTest"])


def test_a_real_mnist_network_reads_digits(external):
    net = matlab.load(external / "matlab_outputs/networks/mnist_glorot_seriesnet_2022.mat")["net"]
    data = read_mat(external / "matlab_outputs/matfiles/mnist_4d_categorical_v7.mat")
    labels, scores = matlab.classify(net, max(data.values(), key=np.ndim)[..., :20], nargout=2)
    # The file's own labels are of other images.
    assert np.sum(labels.ravel() == list("50419213143536172869")) >= 19 and scores.shape == (20, 10)
