"""Triton compiles with gfxc, and its kernels run on the emulator."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import gfxc

triton = pytest.importorskip("triton", reason="needs Triton: pip install 'gfxc[triton]'")

import triton.language as tl  # noqa: E402
import triton_kernels as kernels  # noqa: E402

from gfxc.plugins.triton import install, launch, uninstall  # noqa: E402

CPUS = ("gfx942", "gfx1100", "gfx1201", "gfx90a")


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    install()
    yield
    uninstall()


def is_ours(kernel):
    return "; -- Begin function" not in kernel.asm["amdgcn"]


@triton.jit
def multiply_add(X, Out, factor, term, N: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(Out + places, tl.load(X + places) * factor + term)


def multiply_and_add(x, factor, term, mcpu="gfx942", **options):
    out = np.zeros(64, np.float32)
    done = launch(multiply_add, (1,), np.full(64, x, np.float32), out, factor, term, 64, mcpu=mcpu, **options)
    return out[0], done.kernel


@pytest.mark.parametrize("case", kernels.CASES)
def test_kernel_on_gfx950(case):
    assert is_ours(case(partial(launch, mcpu="gfx950")).kernel)


@pytest.mark.parametrize("case", [each for each in kernels.CASES if each not in kernels.SLOW_WITHOUT_MATRIX_UNIT])
def test_kernel_on_another_processor(case):
    assert is_ours(case(partial(launch, mcpu=CPUS[kernels.CASES.index(case) % len(CPUS)])).kernel)


@pytest.mark.parametrize(
    ("case", "mcpu", "words"),
    [
        (kernels.matmul_bf16, "gfx950", [" lds\n", "ds_read_b64_tr_b16", "v_mfma_f32_32x32x16_bf16"]),
        (kernels.dot_scaled, "gfx950", ["v_mfma_scale_f32_32x32x64_f8f6f4"]),
        (kernels.matmul_fp8, "gfx942", ["_fp8_fp8"]),
        (kernels.matmul_fp8, "gfx1201", ["v_wmma_f32_16x16x16_fp8_fp8"]),
    ],
)
def test_special_instructions_are_used(case, mcpu, words):
    assembly = case(partial(launch, mcpu=mcpu)).kernel.asm["amdgcn"]
    assert [word for word in words if word not in assembly] == []


def test_example(capsys):
    runpy.run_path(str(ROOT / "examples/triton_softmax.py"))
    assert "softmax is right" in capsys.readouterr().out


def test_fusion_is_as_asked():
    factor = 1 + 2**-12  # its square needs 25 bits
    assert multiply_and_add(factor, factor, -1.0, enable_fp_fusion=False)[0] == 2**-11
    assert multiply_and_add(factor, factor, -1.0, enable_fp_fusion=True)[0] == 2**-11 + 2**-24


def test_denormals_are_as_asked():
    assert multiply_and_add(2**-140, 2.0, 0.0)[0] == 2**-139
    assert multiply_and_add(2**-140, 2.0, 0.0, allow_flush_denorm=True)[0] == 0


def test_workgroup_mode_is_as_asked():
    for mode, bit in ("wgp", 1), ("cu", 0):
        kernel = multiply_and_add(1, 2.0, 3.0, "gfx1100", wgp_cu_mode=mode)[1]
        assert f".amdhsa_workgroup_processor_mode {bit}" in kernel.asm["amdgcn"]


@triton.jit
def normalise(X, N: tl.constexpr):
    x = tl.load(X + tl.arange(0, N))
    tl.store(X + tl.arange(0, N), x - tl.max(x))


def test_waves_per_eu_limits_the_registers():
    x = np.arange(4096, dtype=np.float32)
    free, limited = (launch(normalise, (1,), x, len(x), num_warps=1, waves_per_eu=n, mcpu="gfx942") for n in (0, 8))
    assert free.kernel.n_regs > 512 // 8 >= limited.kernel.n_regs
    np.testing.assert_array_equal(x, np.arange(1 - len(x), 1))


def test_caches_keep_the_two_compilers_apart():
    ours = multiply_and_add(1, 2.0, 3.0, "gfx1200")
    uninstall()
    theirs = multiply_and_add(1, 2.0, 3.0, "gfx1200")
    assert ours[0] == theirs[0] == 5
    assert is_ours(ours[1]) and not is_ours(theirs[1])


def test_an_earlier_hook_still_runs():
    uninstall()
    seen = []

    def hook(backend=None, stages=None, *rest):
        return ("key", "digest") if stages is None else seen.append(list(stages))

    with triton.knobs.runtime.scope():
        triton.knobs.runtime.add_stages_inspection_hook = hook
        install()
        install()
        assert is_ours(multiply_and_add(1, 2.0, 3.0)[1]) and len(seen) == 1
        uninstall()
        assert triton.knobs.runtime.add_stages_inspection_hook is hook


def test_overridden_assembly_is_assembled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    monkeypatch.setenv("TRITON_OVERRIDE_DIR", str(tmp_path))
    kernel = multiply_and_add(2, 3.0, 4.0, "gfx908", enable_fp_fusion=False)[1]
    assert "test_triton.py:" in kernel.asm["amdgcn"]
    edited = kernel.asm["amdgcn"].replace("v_add_f32", "v_max_f32")
    folder = Path(triton.runtime.cache.get_override_manager(kernel.src.hash()).cache_dir)
    folder.mkdir(exist_ok=True)
    (folder / "multiply_add.amdgcn").write_text(edited)
    assert multiply_and_add(2, 3.0, 4.0, "gfx908", num_stages=1)[0] == 6


def test_autotuning_goes_by_modelled_cycles():
    configs = [triton.Config({"N": size}, num_warps=1) for size in (1, 256)]
    tuned = triton.autotune(configs, [], restore_value=["X"])(multiply_add)
    x = np.ones(256, np.float32)
    launch(tuned, lambda meta: (256 // meta["N"],), x, x, 2.0, 3.0, mcpu="gfx942")
    assert tuned.best_config is configs[1] and (x == 5).all()


def test_faults_and_bad_arguments_are_errors():
    x = np.zeros(64, np.float32)
    with pytest.raises(gfxc.Error, match="byte 256 of argument 0, which has 256"):
        launch(multiply_add, (2,), x, x, 2.0, 3.0, 64, mcpu="gfx942")
    with pytest.raises(gfxc.Error, match="no type for an array of complex64"):
        launch(multiply_add, (1,), x.astype(np.complex64), x, 2.0, 3.0, 64, mcpu="gfx942")
    assert launch(multiply_add, (0,), x, x, 2.0, 3.0, 64, mcpu="gfx942").instructions == 0


@triton.jit
def bad_assembly(X):
    tl.store(X, tl.inline_asm_elementwise("v_nothing $0, $1", "=v,v", [tl.load(X)], tl.int32, True, 1))


def test_a_refusal_names_the_line_of_python():
    with pytest.raises(gfxc.Error, match=rf"v_nothing.*test_triton.py:{bad_assembly.fn.__code__.co_firstlineno + 2}"):
        launch(bad_assembly, (1,), np.zeros(1, np.int32), mcpu="gfx942")
