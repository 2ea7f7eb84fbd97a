import numpy as np
import pytest
from scipy.io import savemat

from nanni_port.io.mat import write_mat
from nanni_port.io.networks import save_network
from tests.samples import small_twin

X = np.arange(12.0).reshape(3, 4) ** 2
CUBE = np.arange(24.0).reshape(2, 3, 4)


def cell(rows):
    items = [item for row in rows for item in row]
    return np.fromiter(items, object, len(items)).reshape(len(rows), -1)


@pytest.fixture
def compare(nanni, tmp_path):
    def run(a, b, *options):
        savemat(tmp_path / "a.mat", a)
        write_mat(tmp_path / "b.mat", b)
        return nanni("compare", tmp_path / "a.mat", tmp_path / "b.mat", *options)

    return run


@pytest.mark.parametrize(
    ("a", "b", "status", "words"),
    [
        (X.astype(np.uint8), X, 0, "uint8 against double"),
        (X > 3, np.float32(X > 3), 0, "logical against single"),
        (np.int64([[2**53]]), np.int64([[2**53 + 1]]), 1, "740992 against 9007199254740993"),
        (np.uint64([[2**64 - 1]]), np.uint64([[2**64 - 2]]), 1, "DIFFERS  1 "),
        (np.int64([[-(2**53) - 1]]), -(2.0**53), 1, "int64 against double"),
        (np.int64([[2**63 - 1]]), np.uint64([[2**63 - 1]]), 0, "same"),
        (cell([[X], [X]]), [X, X], 1, "2×1 cell against 1×2 cell"),
        (cell([["a"], ["b"]]), ["a", "b"], 1, "2×1 cell against 1×2 cell"),
        ({"c": cell([[X], [X]])}, {"c": [X, X]}, 1, "2×1 cell against 1×2 cell"),
        (np.ones((2, 1), [("w", float)]), [{"w": 1.0}] * 2, 1, "2×1 struct against 1×2"),
        (cell([["cat", "dog"]]), ["cat", "dog", "eel"], 1, "'eel' is only in B"),
        (cell([["cat", "dog"]]), ["cat", "eel"], 1, "'dog' against 'eel'"),
        (np.array([[np.inf, 1]]), np.array([[np.inf, 1]]), 0, "same"),
        (np.array([[np.inf]]), np.array([[-np.inf]]), 1, "inf against -inf"),
        (X * np.nan, X * np.nan, 0, "same"),
        (X + (X == 36) / 4, X, 1, "0.25           (2, 3)"),
        (np.where(X == 1, np.nan, X), X, 1, "(1, 2)"),
        (X.T, X, 1, "transposed"),
        (X[:, :3].T, X[:, :3], 1, "transposed"),
        (CUBE, CUBE.transpose(2, 0, 1), 1, "permute(A, [3 1 2])"),
        (X[::-1], X, 1, "same rows in another order"),
        (X[:, [1, 0, 3, 2]], X, 1, "same columns in another order"),
        (X[:2], X, 1, "2×4 double against 3×4 double"),
        ({"w": X}, {"w": X + 1}, 1, "x.w"),
        (np.array([X, X + 1, "t"], object), [X, X, "t"], 1, "x{2}      DIFFERS"),
        ("one", "two", 1, "'one' against 'two'"),
        ("one", X, 1, "DIFFERS"),
    ],
)
def test_differences_are_found_and_explained(compare, a, b, status, words):
    outcome = compare({"x": a}, {"x": b})
    assert outcome.status == status and words in outcome.out


@pytest.mark.parametrize(
    ("option", "enough"), [("--atol", 0.1), ("--rtol", 0.1), ("--spread", 1e-3)]
)
def test_tolerances_are_options(compare, option, enough):
    files = {"x": X + 1.05}, {"x": X + 1}
    assert [compare(*files, option, size).status for size in (enough, enough / 10)] == [0, 1]


def test_a_variable_on_one_side_differs_unless_others_are_chosen(compare):
    files = {"x": X, "mine": X}, {"x": X, "theirs": X}
    assert "only in A" in compare(*files).out and compare(*files).status == 1
    assert compare(*files, "--variables", "x,mine=theirs").status == 0
    assert compare(*files, "--variables", "y").status == 2


@pytest.mark.parametrize("content", [{}, {"x": {}}, {"x": np.empty((0, 0), object)}])
def test_nothing_to_compare_is_never_agreement(nanni, tmp_path, content):
    savemat(tmp_path / "a.mat", content)
    outcome = nanni("compare", tmp_path / "a.mat", tmp_path / "a.mat")
    assert outcome.status == 2 and "nothing to compare" in outcome.err


def test_matlabs_two_versions_of_a_file_agree(nanni, external):
    files = (external / f"matlab_outputs/matfiles/test_basic_{v}.mat" for v in ("v7", "v73"))
    outcome = nanni("compare", *files)
    assert outcome.status == 0, outcome.out


def test_of_two_networks_only_what_differs_is_printed(nanni, tmp_path):
    net = small_twin("conv3x4 relu pool conv2x3 leaky")
    save_network(
        tmp_path / "a.mat", net, head := {"FcWeights": np.ones((1, 9)), "FcBias": X[:1, :1]}
    )
    net.Learnables.Value[3] = net.Learnables.Value[3] + np.array([0, 0.5, 0])
    write_mat(tmp_path / "b.mat", {"dlnet": net, "fcParams": head})
    status, out, _ = nanni("compare", tmp_path / "a.mat", tmp_path / "b.mat")
    (line,) = (line for line in out.splitlines() if "dlnet" in line)
    assert status == 1 and line.split()[:3] == ["dlnet.Layers(5).Bias", "DIFFERS", "0.5"]
    write_mat(tmp_path / "b.mat", {"dlnet": small_twin("conv3x4 tanh pool conv2x3 leaky")})
    assert (
        "ReLULayer against TanhLayer"
        in nanni("compare", tmp_path / "a.mat", tmp_path / "b.mat").out
    )
