"""Graph and its operators, against a loop over the edges."""

import copy
import itertools
import pickle
from functools import partial

import pytest
import tk_kernels.torch as tk
import torch
from tk_kernels.torch import _cache
from tk_kernels.torch import _operators as operators
from torch.autograd import gradcheck, gradgradcheck

SOURCES, TARGETS, EDGES = 7, 5, 16
each_reduce = pytest.mark.parametrize("reduce", ["sum", "mean", "max", "min"])
# The shapes of a row of x and of an edge's weight.
SHAPES = [((), None), ((), ()), ((4,), None), ((4,), ()), ((4,), (1,)), ((4,), (4,))]
SHAPES += [((2, 3), None), ((2, 3), ()), ((2, 3), (2,)), ((2, 3), (2, 1))]


@pytest.fixture
def edge_index():
    """The last source and the last target have no edges, and some edges repeat."""
    edges = torch.stack([torch.randint(SOURCES - 1, (EDGES - 2,)), torch.randint(TARGETS - 1, (EDGES - 2,))])
    return torch.cat([edges, edges[:, :2]], dim=1)


@pytest.fixture
def graph(edge_index):
    return tk.Graph(edge_index, (SOURCES, TARGETS))


def inputs(row, weight_row, dtype=torch.float64):
    x = torch.randn(SOURCES, *row, dtype=dtype, requires_grad=True)
    return x, None if weight_row is None else torch.randn(EDGES, *weight_row, dtype=dtype, requires_grad=True)


def by_loop(edge_index, x, reduce, weight):
    messages = x[edge_index[0]]
    if weight is not None:
        messages = messages * weight.view(*weight.shape, *[1] * (x.dim() - weight.dim()))
    combine = getattr(torch, {"max": "amax", "min": "amin"}.get(reduce, reduce))
    groups = [messages[edge_index[1] == target] for target in range(TARGETS)]
    return torch.stack([combine(group, 0) if len(group) else x.new_zeros(x.shape[1:]) for group in groups])


@each_reduce
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16], ids=str)
def test_values_and_gradients(edge_index, graph, reduce, dtype):
    tolerance = 16 * torch.finfo(dtype).eps
    for shapes in SHAPES:
        x, weight = inputs(*shapes, dtype)
        leaves, upstream = [each for each in (x, weight) if each is not None], torch.randn_like(x[:TARGETS])
        results = [tk.aggregate(graph, x, reduce, weight), by_loop(edge_index, x, reduce, weight)]
        torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)
        if dtype.itemsize > 2 or reduce in ("sum", "mean"):  # 16-bit floats tie
            gradients = [torch.autograd.grad(result, leaves, upstream) for result in results]
            torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)


def check_derivatives(function, leaves):
    assert gradcheck(function, leaves, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(function, leaves, fast_mode=True, check_fwd_over_rev=True)


@each_reduce
@pytest.mark.parametrize("shapes", [((3,), None), ((2, 3), (2,))], ids=["plain", "heads"])
def test_gradcheck(graph, reduce, shapes):
    check_derivatives(lambda x, weight: tk.aggregate(graph, x, reduce, weight), inputs(*shapes))


def softmax_by_loop(edge_index, scores):
    same_target = (edge_index[1, :, None] == edge_index[1]).view(EDGES, EDGES, *[1] * (scores.dim() - 1))
    return (scores - scores.where(same_target, -torch.inf).logsumexp(1)).exp()


def attention(graph, keys, queries):
    return tk.aggregate(graph, keys, "sum", tk.edge_softmax(graph, tk.edge_dot(graph, keys, queries)))


def attention_by_loop(edge_index, keys, queries):
    scores = (keys[edge_index[0]] * queries[edge_index[1]]).sum(-1)
    return by_loop(edge_index, keys, "sum", softmax_by_loop(edge_index, scores))


def ends(*row, dtype=torch.float64):
    return tuple(torch.randn(nodes, *row, dtype=dtype, requires_grad=True) for nodes in (SOURCES, TARGETS))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("row", [(1,), (19,), (2, 3), (2, 2, 3)], ids=str)
def test_attention(edge_index, row, dtype):
    tolerance, graph = 64 * torch.finfo(dtype).eps, tk.Graph(edge_index.int(), (SOURCES, TARGETS))
    leaves = ends(*row, dtype=dtype)
    permuted = [each.transpose(0, -1).contiguous().transpose(0, -1) for each in leaves]
    results = [
        attention(graph, *permuted),
        attention_by_loop(edge_index, *[each.double() for each in leaves]).to(dtype),
    ]
    outcomes = [(out, torch.autograd.grad(out, leaves, leaves[1].detach())) for out in results]
    torch.testing.assert_close(*outcomes, rtol=tolerance, atol=tolerance)


def test_gradcheck_of_attention(graph):
    check_derivatives(lambda *each: tk.edge_dot(graph, *each), ends(2, 3))
    check_derivatives(lambda scores: tk.edge_softmax(graph, scores), inputs((), (2,))[1:])


def test_softmax_of_extremes_and_of_nothing():
    graph = tk.Graph(torch.tensor([[0] * 6, [0, 1, 0, 1, 2, 2]]))
    scores = torch.tensor([1e30, -torch.inf, 1e30, -1e30, torch.nan, 0])
    expected = torch.tensor([0.5, 0, 0.5, 1, torch.nan, torch.nan])
    torch.testing.assert_close(tk.edge_softmax(graph, scores), expected, equal_nan=True)

    leaves = ends(2, 3)
    out = attention(tk.Graph(torch.zeros(2, 0, dtype=torch.int64), (SOURCES, TARGETS)), *leaves)
    assert not any(each.any() for each in (out, *torch.autograd.grad(out.sum(), leaves)))


def test_bad_attention(graph):
    source, target = ends(2, 3)
    for error, message, call in [
        (RuntimeError, f"has {SOURCES} sources", lambda: tk.edge_dot(graph, target, target)),
        (RuntimeError, f"has {TARGETS} targets", lambda: tk.edge_dot(graph, source, source)),
        (RuntimeError, "same features", lambda: tk.edge_dot(graph, source, target[:, :1])),
        (RuntimeError, "same features", lambda: tk.edge_dot(graph, source[:, 0, 0], target[:, 0, 0])),
        (RuntimeError, "float32", lambda: tk.edge_dot(graph, source, target.float())),
        (RuntimeError, f"has {EDGES} edges", lambda: tk.edge_softmax(graph, torch.tensor(1.0))),
        (NotImplementedError, "floating point", lambda: tk.edge_softmax(graph, torch.arange(EDGES))),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_gradcheck_of_shared_ties(graph):
    check_derivatives(lambda x: operators.best_shared(x, graph._edges, TARGETS, True), inputs((2, 3), None)[:1])


def test_shared_ties_at_any_number_of_threads(set_threads):
    width = 64 + 16 + 4 + 3  # a block of each size
    edges, x = torch.randint(500, (2, 5000)), torch.randint(1, 4, (500, width)).float().requires_grad_()
    upstream, index = torch.randn_like(x), edges[1, :, None].expand(-1, width)
    stock = torch.zeros_like(x).scatter_reduce(0, index, x[edges[0]], "amax", include_self=False)
    expected = torch.autograd.grad(stock, x, upstream)
    for threads in (1, 3):
        set_threads(threads)
        actual = torch.autograd.grad(operators.best_shared(x, edges.int(), 500, True), x, upstream)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_the_first_of_tied_edges_takes_the_gradient():
    x = torch.ones(3, 1, requires_grad=True)
    tk.aggregate(tk.Graph(torch.tensor([[1, 2, 0], [0, 0, 0]])), x, "max").sum().backward()
    assert x.grad.flatten().tolist() == [0, 1, 0]


@each_reduce
def test_every_way_to_make_a_graph(edge_index, reduce):
    edge_index = edge_index[:, edge_index[1].argsort(stable=True)]
    offsets, sizes = torch.searchsorted(edge_index[1], torch.arange(TARGETS + 1)), (SOURCES, TARGETS)
    graphs = [tk.Graph(each, sizes) for each in (edge_index.int(), edge_index.byte(), edge_index.t().contiguous().t())]
    graphs += [
        tk.Graph.from_csr(offsets, edge_index[0], SOURCES),
        tk.Graph.from_csr(offsets.int(), edge_index[0].int(), SOURCES),
    ]
    graphs += [copy.deepcopy(graphs[0]), pickle.loads(pickle.dumps(graphs[-1]))]
    with torch.inference_mode():
        graphs.append(tk.Graph(edge_index, sizes))
    graphs.append(tk.Graph(edge_index, sizes))
    x, weight = inputs((4,), ())
    expected = by_loop(edge_index, x, reduce, weight)
    expected = expected, torch.autograd.grad(expected.sum(), x)
    edge_index.zero_()
    for graph in graphs:
        out = tk.aggregate(graph, x.t().contiguous().t(), reduce, weight)
        torch.testing.assert_close((out, torch.autograd.grad(out.sum(), x)), expected)


@each_reduce
def test_no_edges_nodes_or_features(reduce):
    for nodes, width in itertools.product([0, 3], [0, 2]):
        x, weight = torch.ones(nodes, width, requires_grad=True), torch.ones(0, requires_grad=True)
        out = tk.aggregate(tk.Graph(torch.zeros(2, 0, dtype=torch.int64), nodes), x, reduce, weight)
        out.sum().backward()
        assert torch.equal(out, torch.zeros_like(x))
        assert torch.equal(x.grad, torch.zeros_like(x))


@each_reduce
def test_any_number_of_threads_gives_the_same_bits(reduce):
    edge_index, x = torch.randint(5000, (2, 100_000)), torch.randn(5000, 32, requires_grad=True)
    before, results = torch.get_num_threads(), []
    for threads in (1, 5, before):
        torch.set_num_threads(threads)
        out = tk.aggregate(tk.Graph(edge_index, 5000), x, reduce)
        results.append((out, torch.autograd.grad(out, x, x)))
    torch.testing.assert_close(results[0], results[1], rtol=0, atol=0)


def bytes_kept_by(call):
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        call()
    return sum(event.nbytes() for event in profile.kineto_results.events() if event.name() == "[memory]")


def test_the_transposed_plan_is_made_once_a_gradient_needs_it_and_freed_with_the_graph():
    edge_index, x, weight = torch.randint(100, (2, 10_000)), torch.rand(100, 2), torch.rand(10_000, requires_grad=True)
    graphs = []

    def gradient_of(leaf):
        return lambda: torch.autograd.grad(tk.aggregate(graphs[0], x, "sum", weight).sum(), leaf.requires_grad_())

    made = bytes_kept_by(lambda: graphs.append(tk.Graph(edge_index)))
    assert bytes_kept_by(gradient_of(weight)) == 0
    x.requires_grad_()
    transposed = bytes_kept_by(gradient_of(x))
    assert transposed > 10_000
    assert bytes_kept_by(gradient_of(x)) == 0
    assert bytes_kept_by(graphs.clear) == -made - transposed


def test_bad_graphs():
    edges = torch.tensor([[0, 1], [1, 2]])
    for error, message, make in [
        (IndexError, "= 2 is out of range", lambda: tk.Graph(edges, 2)),
        (IndexError, "sources.*= 1 is out of range", lambda: tk.Graph(edges, (1, 3))),
        (IndexError, "= -1 ", lambda: tk.Graph(edges - 1, 3)),
        (IndexError, "= -1 ", lambda: tk.Graph(edges.flip(0) - 1, 3)),
        (ValueError, "-3", lambda: tk.Graph(edges, -3)),
        (ValueError, r"shape \[2, E\]", lambda: tk.Graph(edges[0], 3)),
        (RuntimeError, "float32", lambda: tk.Graph(edges.float(), 3)),
        (ValueError, r"offsets\[2\]", lambda: tk.Graph.from_csr(torch.tensor([0, 3, 2]), edges[0])),
        ((ValueError, RuntimeError), "3", lambda: tk.Graph.from_csr(torch.tensor([0, 1, 3]), edges[0])),
        (IndexError, "= 2 is out of range", lambda: tk.Graph.from_csr(torch.tensor([0, 1, 2]), edges[1])),
    ]:
        with pytest.raises(error, match=message):
            make()


@each_reduce
def test_bad_calls(graph, reduce):
    x, weight = torch.rand(SOURCES, 4), torch.rand(EDGES)
    for error, message, arguments in [
        (ValueError, "'median'", (x, "median")),
        (RuntimeError, f"has {SOURCES} sources", (x[1:], reduce)),
        (NotImplementedError, "floating point", (x.long(), reduce)),
        (RuntimeError, f"{EDGES - 1}", (x, reduce, weight[1:])),
        (RuntimeError, "float64", (x, reduce, weight.double())),
        (RuntimeError, "does not fit", (x, reduce, torch.rand(EDGES, 3))),
    ]:
        with pytest.raises(error, match=message):
            tk.aggregate(graph, *arguments)


@each_reduce
def test_stacked_transforms(edge_index, graph, reduce):
    leaves = inputs((2,), ())
    directions = tuple(map(torch.randn_like, leaves))

    def forward(function):
        return lambda *each: torch.func.jvp(function, each, directions)[1]

    def reverse(function):
        return lambda *each: sum(part.square().sum() for part in torch.func.grad(function, (0, 1))(*each))

    for outer, inner in itertools.product([forward, reverse], repeat=2):
        actual = outer(inner(lambda x, weight: tk.aggregate(graph, x, reduce, weight).sin().sum()))(*leaves)
        expected = outer(inner(lambda x, weight: by_loop(edge_index, x, reduce, weight).sin().sum()))(*leaves)
        torch.testing.assert_close(actual, expected)


@pytest.mark.filterwarnings("error:There is a performance drop")
@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "attention"])
def test_batches_and_hessians(edge_index, graph, reduce):
    if reduce == "attention":
        leaves, functions = ends(2, 2), (partial(attention, graph), partial(attention_by_loop, edge_index))
    else:
        leaves = inputs((2, 2), (2,))
        functions = lambda x, w: tk.aggregate(graph, x, reduce, w), lambda x, w: by_loop(edge_index, x, reduce, w)
    x, other = leaves
    xs, others = torch.randn(3, *x.shape).to(x), torch.randn(*other.shape, 3).to(x)

    def transformed(function):
        hessian = torch.func.hessian(lambda *each: function(*each).sin().sum(), (0, 1))
        return [
            torch.vmap(function, (0, None))(xs, other),
            torch.vmap(function, (None, -1))(x, others),
            torch.func.jacrev(function, (0, 1))(x, other),
            torch.vmap(hessian, (0, -1))(xs, others),
        ]

    torch.testing.assert_close(*map(transformed, functions))


def test_a_batch_of_graphs(edge_index):
    batch, x = torch.stack([edge_index, edge_index.flip(0) % TARGETS]), torch.randn(2, SOURCES, 3)
    actual = torch.vmap(lambda edges, x: tk.aggregate(tk.Graph(edges, (SOURCES, TARGETS)), x, "max"))(batch, x)
    torch.testing.assert_close(
        actual, torch.stack([by_loop(*each, "max", None) for each in zip(batch, x, strict=True)])
    )


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")
@pytest.mark.parametrize("reduce", ["max", "min"])
@pytest.mark.parametrize("trace", [torch.jit.trace, lambda *each: torch.export.export(*each).module()])
def test_traced_without_gradients_and_then_differentiated(graph, reduce, trace):
    class Network(torch.nn.Module):
        def forward(self, x):
            return tk.aggregate(graph, x, reduce)

    x = inputs((4,), None)[0]
    traced = trace(Network(), (x.detach(),))
    torch.testing.assert_close(*[torch.autograd.grad(each(x).sum(), x) for each in (traced, Network())])
    assert gradcheck(traced, x, fast_mode=True, check_forward_ad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_flushed_denormals(graph, flush_denormals, dtype):
    tiny = torch.full((SOURCES, 2), torch.finfo(dtype).tiny / 2, dtype=dtype, requires_grad=True)
    pending = [tk.aggregate(graph, tiny, reduce) for reduce in ("sum", "max")]
    assert pending[0].any()
    flush_denormals(True)
    results = [tk.aggregate(graph, tiny), *[torch.autograd.grad(out, tiny, tiny[:TARGETS])[0] for out in pending]]
    assert not torch.cat(results).view(torch.uint8).any()


def test_opcheck(edge_index, graph):
    x, weight = inputs((2, 3), (2,))
    by_target, edges = x[:TARGETS].detach().requires_grad_(), graph._edges
    index, keeper = edge_index[1, :SOURCES, None, None], _cache.Keeper()
    for operator, arguments in [
        (operators.graph, (edge_index, SOURCES, TARGETS)),
        (operators.graph_from_csr, (torch.tensor([0, 3, EDGES]), edge_index[0], SOURCES)),
        (operators.add_neighbours, (x, weight, edges, False, TARGETS, True)),
        (operators.add_neighbours, (by_target, None, edges, True, SOURCES, False)),
        (operators.dot_neighbours, (by_target, x, edges, False)),
        (operators.best_neighbour, (x, edges, TARGETS, False, True)),
        (operators.softmax_edges, (weight, edges, TARGETS)),
        (operators.best_shared, (x, edges, TARGETS, True)),
        (operators.average_ties, (by_target, x.detach(), x[:TARGETS].detach(), edges, True)),
        (operators.add_at, (x, index, 0, TARGETS, False)),
        (operators.take_at, (by_target, index - 1, 0, True)),
        (operators.best_at, (by_target, x, index, 0, True, False)),
        (operators.index_of_offsets, (torch.tensor([1, 3, 3]), 4)),
        (_cache.kept_graph, (edge_index, SOURCES, TARGETS, keeper.ticket, 1)),
    ]:
        torch.library.opcheck(operator, arguments)


def test_compiled(edge_index, graph):
    def network(x, weight):
        inside = tk.Graph(edge_index, (SOURCES, TARGETS))
        return tk.aggregate(graph, x, "mean", weight) + tk.aggregate(inside, x, "max")

    leaves = inputs((2, 3), (2,))
    results = [each(*leaves) for each in (torch.compile(network, fullgraph=True, backend="aot_eager"), network)]
    torch.testing.assert_close(*[(out, torch.autograd.grad(out.sum(), leaves)) for out in results])
