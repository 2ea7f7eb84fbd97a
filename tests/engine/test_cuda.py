"""The CUDA backends. With no card they run on the CPU, with TF32's rounding emulated."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional, grad

from nanni_port.engine.backends import backend_for
from nanni_port.engine.backends.cuda.split import SplitBackend
from nanni_port.engine.backends.cuda.tiles import Tile
from nanni_port.engine.backends.torch import TorchBackend
from nanni_port.engine.devices import arithmetic
from nanni_port.engine.twin import Twin
from nanni_port.errors import InputError
from nanni_port.networks.registry import build_network
from tests.samples import small_twin

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")


@pytest.fixture
def tensor_cores(monkeypatch):
    """While TF32 is allowed, the CPU's convolutions drop 13 bits of each factor."""

    def cut(x):
        is_cut = torch.is_tensor(x) and x.is_cpu and x.dtype == torch.float32
        if not is_cut or torch.backends.cudnn.conv.fp32_precision != "tf32":
            return x
        return (x.detach().view(torch.int32) & -0x2000).view(torch.float32) + (x - x.detach())

    for owner, name in (functional, "conv2d"), (grad, "conv2d_input"), (grad, "conv2d_weight"):
        exact = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, exact=exact, **k: exact(*map(cut, a), **k))


def errors(backend, device, precision):
    """Of the outputs and of each gradient against double's, as shares of their largest values."""
    found, layers = [], "conv3x16 leaky conv5x32/2 pool conv3x12*2 leaky"
    images = torch.randn(5, 3, 31, 28, generator=torch.Generator().manual_seed(0))
    for form, where, dtype in (backend, device, "float32"), (TorchBackend(), "cpu", "float64"):
        twin = small_twin(layers, (3, 31, 28), precision=dtype).to(where)
        twin.precision = precision
        with arithmetic(precision):
            outputs = form.forward(twin, images.to(twin.dense[0]))
            outputs.sin().sum().backward()
        found.append([outputs.detach().cpu(), *(p.grad.cpu() for p in twin.parameters())])
    return [float((a - b).abs().max() / b.abs().max()) for a, b in zip(*found, strict=True)]


def test_split_products_keep_float32s_accuracy_where_tf32_does_not(device, tensor_cores):
    assert max(errors(SplitBackend(), device, "float32")) < 1e-5
    assert max(errors(SplitBackend(), device, "tf32")) > 1e-4


def test_torchs_layers_stay_near_in_bfloat16(device):
    twin = small_twin("conv3x16 leaky conv5x32/2 pool", (3, 31, 28)).to(device)
    images = torch.randn(5, 3, 31, 28, generator=torch.Generator().manual_seed(0)).to(device)
    exact = TorchBackend().forward(twin, images)
    with torch.autocast(images.device.type, torch.bfloat16):
        reduced = TorchBackend().forward(twin, images)
    assert 1e-4 < (reduced - exact).abs().max() / exact.abs().max() < 2e-2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
def test_many_uploads_in_flight_arrive_whole(device, dtype):
    images = np.random.default_rng(0).uniform(0, 255, (20, 8, 3, 40, 30)).astype(dtype)[..., ::-1]
    sent = [SplitBackend().upload(batch, torch.device(device)) for batch in images]
    np.testing.assert_array_equal(torch.stack(sent).cpu(), images.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("form", "size", "expected"),
    [
        ("", 4, "TorchBackend"),
        ("split", 4, "SplitBackend"),
        ("split", 8, "TorchBackend"),
        pytest.param("triton", 4, "TritonBackend", marks=needs_triton),
    ],
)
def test_one_switch_chooses_the_form_for_single_precision(monkeypatch, form, size, expected):
    monkeypatch.setenv("NANNI_CUDA", form)
    on_a_card = SimpleNamespace(is_cpu=False, is_cuda=True, element_size=lambda: size)
    assert type(backend_for(on_a_card)).__name__ == expected
    assert type(backend_for(torch.ones(1))).__name__ == "CpuBackend"


@pytest.mark.parametrize(("form", "message"), [("fast", "Unknown"), ("triton", "not installed")])
def test_a_form_that_cannot_be_had_is_refused(monkeypatch, form, message):
    monkeypatch.setenv("NANNI_CUDA", form)
    monkeypatch.setattr("nanni_port.engine.backends.find_spec", lambda name: None)
    with pytest.raises(InputError, match=message):
        backend_for(SimpleNamespace(is_cpu=False, is_cuda=True, element_size=lambda: 4))


@needs_triton
def test_triton_kernels(device):
    """Triton reads TRITON_INTERPRET when it is imported, so the cases need their own process."""
    cases = Path(__file__).with_name("triton_cases.py")
    environment = os.environ | {"TRITON_INTERPRET": str(int(device == "cpu"))}
    subprocess.run([sys.executable, "-m", "pytest", "-q", cases], env=environment, check=True)


def compiled(kernel, types, constants, **options):
    """For an H100. Pointers and unlisted integers are multiples of 16, as they are at run time."""
    import triton
    from triton.backends.compiler import GPUTarget

    names = kernel.arg_names
    signature = dict(zip(names, types.split() + ["constexpr"] * len(constants), strict=True))
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, name in enumerate(names)
        if signature[name] not in ("constexpr", "fp32") and name not in kernel.do_not_specialize
    }
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32), options)


@needs_triton
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("tall", "wide", "channels"), [(10, 1, 16), (7, 7, 64)])
def test_a_block_compiles_to_hoppers_tensor_core_instructions(tall, wide, channels, transposed):
    from nanni_port.engine.backends.cuda import fused, kernels

    types = "*fp16 *fp16 *fp32 " * 2 + "*fp32 *fp16 *fp16 *fp32 *i32 i32 fp32"
    tile = Tile(TRANSPOSED=transposed)._asdict()
    launch = {name: tile.pop(name) for name in ("num_warps", "num_stages")}
    constants = {"HEIGHT": 104, "WIDTH": 104, "CHANNELS": channels, "FILTERS": 128, "GROUPS": 1}
    constants |= {"TALL": tall, "WIDE": wide, "DOWN_STRIDE": 1, "ACROSS_STRIDE": 1, "POOL": 2}
    constants |= {"EXACT": True, "IS_LAST": False, "RUN": fused.RUN} | tile
    made = compiled(kernels.block, types, constants, **launch)
    assert "wgmma.mma_async" in made.asm["ptx"] and "cp.async.cg" in made.asm["ptx"]
    assert not re.search(r"\b(div|rem)\.[su]", made.asm["ptx"])  # a GPU divides in software
    assert made.metadata.shared <= 99 * 1024  # the least of any card since Ampere
    loop = made.asm["ttir"].partition("scf.for")[2].partition("scf.yield")[0]
    assert loop.count("tt.dot") == 3
    assert ("arith.addf" in loop) == (wide > 1)  # a long sum is finished outside the tensor cores


@needs_triton
def test_maps_too_large_for_32_bit_offsets_leave_the_kernel():
    from nanni_port.engine.backends.cuda.fused import fits_kernel

    with torch.device("meta"):
        assert all(fits_kernel(build_network(f"NN{n}", (3, 224, 224))) for n in range(1, 9))
        assert not fits_kernel(Twin("conv3x512", (1, 224, 224), 8))


@needs_triton
def test_the_other_kernels_compile_for_hopper():
    from nanni_port.engine.backends.cuda import fused, kernels

    types, parts = "*fp32 *fp32 *fp16 *fp16", {"EXACT": True, "BLOCK": fused.SPLIT_BLOCK}
    sizes = {"HEIGHT": 217, "WIDTH": 217, "CHANNELS": 3, "SIZE": 10, "STRIDE": 1, "RUN": 32}
    split = compiled(kernels.split, f"{types} i32", parts)
    unfold = compiled(kernels.unfold, types, sizes | parts)
    head = compiled(
        kernels.distances, "*fp32 " * 4 + "i32 " * 2, {"FEATURES": 4096} | fused.HEAD_TILE
    )
    assert all(".target sm_90" in made.asm["ptx"] for made in (split, unfold, head))
