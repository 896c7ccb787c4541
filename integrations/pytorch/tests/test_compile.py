"""torch.compile: accelerated layers keep their plans, and Inductor's scatters reach tk."""

import pytest
import tk_kernels.torch as tk
import torch
from comparison import stock
from layers import LAYERS, features, graph_of, outcome, pair, random_edges
from tk_kernels.torch import _cache
from torch._inductor import compile_fx, config  # noqa: F401 (tk waits for the first)
from torch._inductor.codegen.common import get_custom_backend_pass_for_device


@pytest.mark.parametrize("name", ["GCNConv plain", "GATConv plain", "SAGEConv max", "TransformerConv"])
def test_a_compiled_layer_keeps_its_graph(name):
    layer, accelerated = pair(LAYERS[name]())
    x, edges = features(), random_edges()
    compiled, graphs = torch.compile(accelerated, fullgraph=True, backend="eager"), []
    for edit in (0, 0, 1):
        edges.numpy()[1, 0] += edit
        torch.testing.assert_close(outcome(compiled, x, edges), outcome(layer, x, edges))
        graphs.append(graph_of(accelerated))
    assert graphs[0] is graphs[1] is not graphs[2]


def test_compiled_code_may_write_over_the_graph_that_it_gets():
    edges, keeper = random_edges(), _cache.Keeper()
    _cache.kept_graph(edges, 8, 8, keeper.ticket, 1).zero_()
    assert torch.equal(keeper.graphs[0]._edges, edges)


def scatters(table, index, rows):
    """Few of these steps need a loop of Inductor's between them, since each of those takes seconds to compile."""
    earlier = table + 1  # which must not see the writes
    gradient = torch.ops.aten.embedding_dense_backward(rows, index, len(table), 1, False)
    scattered = table.scatter(0, index[:, None].expand_as(rows), rows)
    doubled = table * 2
    from_itself = doubled.index_put((index[:3],), doubled[:3])
    table.index_add_(0, index, rows[index])
    return earlier, gradient, scattered, from_itself, table


@config.patch({"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False, "compile_threads": 1})  # all for speed
def test_inductor_reaches_tk():
    table, index, rows = torch.rand(4, 2), torch.tensor([2, 0, 1, 1, 2, 0, 2]), torch.rand(7, 2)
    with stock():
        expected = scatters(table.clone(), index, rows)
    actual = torch.compile(scatters)(table, index, rows)
    assert [tk.report()[name].served for name in ("index_put", "scatter", "index")] == [3, 1, 1]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_inductors_caches_tell_the_switch():
    keys = []
    for switch in (tk.enable, tk.disable, tk.enable):
        switch()
        keys.append(get_custom_backend_pass_for_device("cpu").uuid())
    assert keys[0] == keys[2] != keys[1]
