import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

import gfxc
from gfxc.batch import Task, run_tasks

KERNEL = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n store i32 {}, ptr addrspace(1) %p\n ret void\n}}\n"
CALLER = "declare void @f()\ndefine amdgpu_kernel void @k() {\n call void @f()\n ret void\n}\n"


def forms(code):
    return code.hsaco, code.obj, code.asm, repr(code.kernels), repr(code), code.target.wave_size


def check_sweep(**how):
    sweep = [KERNEL.format(1), KERNEL.format("x"), {"source": KERNEL.format(2), "mcpu": "gfx1100"}, None]
    one, bad, other, nothing, again = gfxc.compile_many(iter([*sweep, sweep[0].encode()]), mcpu="gfx90a:xnack-", **how)
    assert forms(one) == forms(again) == forms(gfxc.compile(KERNEL.format(1), mcpu="gfx90a:xnack-"))
    assert forms(other) == forms(gfxc.compile(KERNEL.format(2), mcpu="gfx1100"))
    assert isinstance(bad, gfxc.Error) and (bad.file, bad.line, bad.column) == ("<input 1>", 2, 12)
    assert str(nothing).startswith("<input 3>: error: a module must be text or bitcode")


def test_a_path_may_name_an_input(tmp_path):
    path = tmp_path / "k.ll"
    good, bad = gfxc.compile_many([KERNEL.format(1), KERNEL.format("x")], mcpu="gfx900", file=path, jobs=1)
    assert good.file == bad.file == str(path) and bad.line == 2


@pytest.mark.parametrize("jobs", [None, 1, 3])
def test_results_are_those_of_single_compiles(jobs):
    check_sweep(jobs=jobs)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    "kind", [ThreadPoolExecutor, partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))]
)
def test_an_executor_is_used_and_left_running(kind):
    with kind(2) as executor:
        check_sweep(executor=executor)
        assert executor.submit(abs, -1).result() == 1


def test_dask_workers(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs Dask: pip install 'dask[distributed]'")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    local["scheduler_kwargs"] = {"dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        check_sweep(executor=client.get_executor())
        assert any(client.run(lambda: "gfxc.api" in __import__("sys").modules).values())


def test_in_a_process_that_may_have_no_children():
    with multiprocessing.Pool(1) as pool:
        codes = pool.apply(gfxc.compile_many, [[KERNEL.format(1)] * 2], {"mcpu": "gfx900", "jobs": 2})
    assert [list(code.kernels) for code in codes] == [["k"], ["k"]]


def square_or_die(number):
    if number in (1, 6):
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


@pytest.mark.parametrize("own_pool", [True, False])
def test_a_worker_that_dies(own_pool):
    tasks = [Task(f"{number}.ll", partial(square_or_die, number)) for number in range(12)]
    with nullcontext() if own_pool else ProcessPoolExecutor(1) as executor:
        results = run_tasks(tasks, 2, executor)
    lost = [number for number, result in enumerate(results) if result != number * number]
    assert lost == ([1, 6] if own_pool else list(range(1, 12)))
    assert str(results[6]).startswith("6.ll: error: no result came from the worker")


def test_a_bug_costs_one_result(monkeypatch):
    monkeypatch.delenv("GFXC_TRACEBACK", raising=False)
    fault, fine = run_tasks([Task("a.ll", partial(divmod, 1, 0)), Task("b.ll", partial(abs, -1))], 1)
    assert "a.ll: error: this is a bug in gfxc: ZeroDivisionError" in str(fault) and fine == 1
    monkeypatch.setenv("GFXC_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        run_tasks([Task("a.ll", partial(divmod, 1, 0))] * 2, 2)


def test_each_module_gets_the_libraries():
    library = "define void @f() {\n ret void\n}\n"
    codes = gfxc.compile_many([CALLER] * 2, mcpu="gfx900", link=iter([library]), jobs=1)
    assert [code.hsaco for code in codes] == [gfxc.compile(CALLER, mcpu="gfx900", link=[library]).hsaco] * 2


def test_wrong_arguments():
    assert gfxc.compile_many([]) == []
    for sources, options, message in [("text", {}, "list"), ([""], {"cpu": 1}, "'cpu'"), ([{}], {}, "'source'")]:
        with pytest.raises(TypeError, match=message):
            gfxc.compile_many(sources, **options)
    with pytest.raises(ValueError, match="jobs"):
        gfxc.compile_many([""], jobs=-1)


def test_a_pickle_holds_little_but_the_forms():
    code = gfxc.compile(KERNEL.format(7), mcpu="gfx1100", mattr="+wavefrontsize64")
    pickled = pickle.dumps(code)
    assert len(pickled) < len(code.hsaco) + len(code.obj) + len(code.asm) + 2000
    twin = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert forms(twin) == forms(code)
    data = np.zeros(1, np.int32)
    gfxc.run(twin, "k", grid=(1,), block=(1,), args=[data])
    assert data[0] == 7


def test_a_form_that_cannot_be_made_fails_when_read():
    (code,) = gfxc.compile_many([{"source": CALLER, "file": "a.ll"}], mcpu="gfx900")
    assert code.obj == gfxc.compile(CALLER, mcpu="gfx900").obj
    with pytest.raises(gfxc.Error, match="a.ll: error: undefined symbol 'f'"):
        _ = pickle.loads(pickle.dumps(code)).hsaco
