"""The GPUs here are mocks."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from nanni_port.engine.backends import torch as plain
from nanni_port.engine.devices import arithmetic, channels_last, gpu_problem, resolve_device, seeded
from nanni_port.errors import InputError

PYPI = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120"]


@pytest.mark.parametrize(
    ("capability", "builds", "works"),
    [
        ((6, 1), PYPI, False),
        ((7, 0), PYPI, False),
        ((7, 5), PYPI, True),
        ((8, 9), PYPI, True),
        ((9, 0), PYPI, True),
        ((13, 0), PYPI, False),
        ((13, 0), [*PYPI, "compute_120"], True),
    ],
)
def test_auto_leaves_a_card_that_torch_has_no_code_for(monkeypatch, capability, builds, works):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    for name, value in {
        "is_available": True,
        "device_count": 1,
        "get_device_capability": capability,
        "get_arch_list": builds,
        "get_device_name": "Old Card",
    }.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    assert resolve_device("auto").type == ("cuda" if works else "cpu")
    assert (gpu_problem() is None) == works
    if not works:
        with pytest.raises(InputError, match="no code for the Old Card"):
            resolve_device("cuda")


def test_a_card_whose_driver_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device("auto").type == "cpu"
    with pytest.raises(InputError, match="Update the driver"):
        resolve_device("cuda")


def test_a_build_without_cuda_is_named_only_beside_an_nvidia_driver(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert gpu_problem() is None
    monkeypatch.setattr("shutil.which", lambda name: name)
    with pytest.raises(InputError, match="has no CUDA"):
        resolve_device("cuda")


def test_apples_generator_is_seeded_and_restored(monkeypatch):
    states = ["the caller's"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with seeded(7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "the caller's"


def test_a_seed_repeats_and_leaves_the_callers_generator(device):
    def draw():
        with seeded(3, torch.device(device)):
            return torch.rand(4, device=device)

    torch.manual_seed(0)
    first, following = draw(), torch.rand(4, device=device)
    assert torch.equal(draw(), first)
    torch.manual_seed(0)
    assert torch.equal(torch.rand(4, device=device), following)


def test_apples_gpu_gets_no_channels_last():
    assert channels_last(torch.ones(2, 3, 4, 5)).stride(1) == 1
    on_apple = SimpleNamespace(is_mps=True, contiguous=lambda memory_format: memory_format)
    assert channels_last(on_apple) == torch.contiguous_format


def test_cdist_is_given_bounded_pieces_off_cuda(monkeypatch):
    cdist, sizes = torch.cdist, []

    def counted(a, b, p):
        sizes.append(len(a) * b.numel())
        return cdist(a, b, p)

    monkeypatch.setattr(torch, "cdist", counted)
    monkeypatch.setattr(plain, "_CDIST_NUMBERS", 100)
    a, b, weights = torch.rand(9, 20), torch.rand(12, 20), torch.randn(20)
    found = plain.TorchBackend().distances(a, b, weights)
    torch.testing.assert_close(found, (a[:, None] - b).abs() @ weights)
    assert max(sizes) <= 100


def test_overlapping_blocks_stay_exact_and_leave_torchs_flags_inheriting():
    """As two threads would: the block that opened first ends first."""
    backends, first, second = torch.backends, arithmetic("float32"), arithmetic("float32")
    before = backends.cudnn.conv.fp32_precision, backends.cudnn.deterministic
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert (backends.cudnn.conv.fp32_precision, backends.cudnn.deterministic) == ("ieee", True)
    assert (backends.cudnn.conv.fp32_precision, backends.cudnn.deterministic) == before

    code = """if True:
        from torch import backends
        from nanni_port.engine.devices import arithmetic
        def reached():
            with backends.flags(fp32_precision="ieee"):
                return backends.cudnn.conv.fp32_precision, backends.cuda.matmul.fp32_precision
        before = reached()
        with arithmetic("float32"), arithmetic("tf32"):
            pass
        assert reached() == before
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="it needs torch's CUDA build")
def test_an_iteration_is_few_operators_and_never_waits_for_a_stand_in_card(pytestconfig):
    words = [sys.executable, "-m", "tests.engine.card_counts"]
    counts = json.loads(subprocess.check_output(words, cwd=pytestconfig.rootpath))
    assert {name: each["waits"] for name, each in counts.items() if each["waits"]} == {}
    assert 100 < counts["quick"]["operators"] <= 290
