"""The library as a guest: PyTorch's threads, memory, autograd and distributed engine."""

import os
import re
import runpy
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import tk_kernels.torch as tk
import torch
from comparison import calls, on_tk, stock

PACKAGED = Path(tk.__file__).with_name("libtk_torch_package.so")
BY_PATH = Path(__file__).parents[3] / "build/pytorch/libtk_pytorch.so"
EXAMPLE = [str(Path(__file__).parents[1] / "graph_network.py"), "--nodes=2000", "--edges=40000", "--steps=4"]


def output_of(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def large_scatter():
    src = torch.rand(200_000, 64)
    return torch.zeros(100_000, 64), 0, torch.randint(100_000, (200_000, 1)).expand_as(src), src


def test_the_switch_moves_while_another_thread_runs(set_threads):
    set_threads(1)
    table, index = torch.rand(1000, 64), torch.randint(1000, (30_000,))
    expected, results = table[index], []
    thread = threading.Thread(target=lambda: results.extend(torch.equal(table[index], expected) for _ in range(60)))
    thread.start()
    while thread.is_alive():
        tk.disable()
        tk.enable()
        thread.join(0.0001)
    assert results == [True] * 60


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_fork_during_the_first_backward_pass(set_threads):
    set_threads(1)  # as in a data loader's workers
    graph, x = tk.Graph(torch.randint(500_000, (2, 2_000_000))), torch.ones(500_000, 1, requires_grad=True)
    out, started = tk.aggregate(graph, x), threading.Event()
    out.register_hook(lambda _: started.set())
    thread = threading.Thread(target=out.sum().backward)
    thread.start()
    started.wait()
    time.sleep(0.005)  # The thread is now making the transposed plan.
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(30)
            os._exit(int(torch.autograd.grad(tk.aggregate(graph, x).sum(), x)[0].sum() != graph.num_edges))
        finally:
            os._exit(2)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_an_unknown_operator_has_no_count():
    with pytest.raises(ValueError, match="no operator named 'scater'"):
        calls("scater")


@pytest.mark.parametrize("library", [PACKAGED, BY_PATH], ids=["packaged", "by path"])
def test_exports_nothing_of_tk(library):
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", library)
    assert not re.search(r"\btk(::|_)", symbols)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_runs_on_pytorchs_threads(large_scatter, set_threads, threads):
    set_threads(threads)
    on_tk("scatter_add", torch.scatter_add, *large_scatter)


def test_brings_no_thread_pool_of_its_own(large_scatter):
    with stock():
        torch.scatter_add(*large_scatter)
    threads = set(Path("/proc/self/task").iterdir())
    on_tk("scatter_add", torch.scatter_add, *large_scatter)
    assert set(Path("/proc/self/task").iterdir()) <= threads
    assert len(set(re.findall(r"/\S*/lib[gi]?omp\S*", Path("/proc/self/maps").read_text()))) == 1
    assert "GOMP_parallel" in output_of("nm", "--dynamic", "--undefined-only", PACKAGED)


def test_scratch_comes_from_pytorchs_allocator():
    # A mean needs counts.
    x, index, src = torch.zeros(100_000), torch.randint(100_000, (400_000,)), torch.rand(400_000)
    before = calls("scatter_reduce")
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        x.scatter_reduce_(0, index, src, "mean")
    assert calls("scatter_reduce") == before + 1
    changes = [event.nbytes() for event in profile.kineto_results.events() if event.name() == "[memory]"]
    assert max(changes) > 0
    assert sum(changes) == 0


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="the kernel has no huge pages")
def test_large_results_ask_for_huge_pages():
    def flags_around(tensor):
        middle = tensor.data_ptr() + tensor.nbytes // 2
        areas = re.findall(r"(?ms)^([0-9a-f]+)-([0-9a-f]+) .*?^VmFlags: (.*?)$", Path("/proc/self/smaps").read_text())
        return next(flags.split() for start, end, flags in areas if int(start, 16) <= middle < int(end, 16))

    # Above 32 MiB, malloc never hands out memory that it has had before.
    assert "hg" in flags_around(torch.zeros(1, 1 << 20).index_select(0, torch.zeros(16, dtype=torch.int64)))


def test_a_write_to_a_lazy_clone_leaves_the_original():
    original = torch.zeros(3)
    on_tk("fill", lambda: original._lazy_clone().fill_(1))
    assert original.tolist() == [0, 0, 0]


def test_autograd_notices_a_write_to_a_saved_tensor():
    result = torch.rand(3, requires_grad=True).exp()
    result.scatter_add_(0, torch.tensor([0]), torch.ones(1))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def losses_of(output):
    without, with_tk = zip(*re.findall(r"^loss \d+ +(\S+) +(\S+)$", output, re.MULTILINE), strict=True)
    assert without == with_tk
    return [float(loss) for loss in with_tk]


def test_example_alone_and_on_two_ranks(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", EXAMPLE)
    with stock():
        runpy.run_path(EXAMPLE[0], run_name="__main__")
    alone = losses_of(capsys.readouterr().out)
    assert alone[-1] < alone[0]

    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    sharded = output_of("torchrun", "--nproc-per-node=2", *rendezvous, *EXAMPLE, GLOO_SOCKET_IFNAME="lo")
    assert "20000 of them on rank 0 of 2" in sharded
    assert losses_of(sharded) == pytest.approx(alone, rel=1e-4)
