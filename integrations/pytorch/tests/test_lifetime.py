"""Accelerated layers as objects: their graphs, copies and pickles, and the way back."""

import copy
import gc
import pickle
import weakref

import pytest
import tk_kernels.torch as tk
import torch
import torch_geometric.nn as gnn
from layers import LAYERS, WIDTH, assert_same, features, graph_of, pair, random_edges
from tk_kernels.torch import _cache
from torch import nn
from torch.nn.utils.parametrize import register_parametrization


def unpickled(model):
    return pickle.loads(pickle.dumps(model))


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("model", [gnn.GCN, gnn.GraphSAGE, gnn.GAT])
def test_layers_share_one_graph_and_old_ones_are_freed(model):
    model = model(WIDTH, 4, num_layers=3).double()
    assert tk.accelerate(model).taken == ["convs.0", "convs.1", "convs.2"]
    graphs = []
    for _ in range(3):
        edges = random_edges()
        for _ in range(2):
            model(features(), edges).sum().backward()
            (graph,) = {weakref.ref(graph_of(layer)) for layer in model.convs}
            graphs.append(graph)
        assert graphs[-1] is graphs[-2]
    assert [graph() is None for graph in graphs] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("twin_of", [lambda layer: layer, copy.copy, copy.deepcopy, unpickled])
def test_a_dropped_layer_frees_its_graph_at_once(twin_of, no_collector):
    layer = twin_of(pair(LAYERS["GCNConv"]())[1])
    layer(features(), random_edges()).sum().backward()
    graph = weakref.ref(graph_of(layer))
    del layer
    assert graph() is None


def test_a_lookup_compares_no_other_layers_graphs(monkeypatch):
    layers, x, edges = nn.ModuleList(gnn.LGConv(normalize=False) for _ in range(20)), features(), random_edges()
    tk.accelerate(layers)
    compared, fits = [], _cache.fits
    monkeypatch.setattr(_cache, "fits", lambda *each: compared.append(each) or fits(*each))
    for shift, layer in enumerate(layers):
        layer(x, edges.roll(shift, 1))
    assert len(compared) == 0
    layers[0](x, edges.roll(7, 1).t().contiguous().t())
    assert len(compared) == 2
    assert graph_of(layers[0]) is graph_of(layers[7])


def test_a_layer_with_two_graphs_keeps_both():
    layer, edges, kept = pair(LAYERS["SignedConv later"]())[1], (random_edges(), random_edges()), []
    for _ in range(2):
        layer(features(), *edges)
        kept.append([weakref.ref(graph) for graph in layer.propagate.keeper.graphs])
    assert len({graph() for graphs in kept for graph in graphs} - {None}) == 2
    assert kept[0] == kept[1]


def test_graphs_with_one_fingerprint_are_told_apart(monkeypatch):
    monkeypatch.setattr(torch.ops.tk_kernels, "fingerprint", lambda edges: 0)
    for layers in [pair(LAYERS["SAGEConv sum"]()) for _ in range(2)]:
        assert_same(layers, features(), random_edges())


@pytest.mark.parametrize("name", ["GCNConv", "GATConv"])
def test_state_copies_and_pickles(name):
    layer, accelerated = pair(LAYERS[name]())
    x, edges = features(), random_edges()
    size = len(pickle.dumps(accelerated))
    accelerated(x, edges)
    assert len(pickle.dumps(accelerated)) == size
    assert (type(accelerated), repr(accelerated)) == (type(layer), repr(layer))
    for twin in (copy.deepcopy(accelerated), unpickled(accelerated)):
        layer.reset_parameters()
        twin.load_state_dict(layer.state_dict())
        assert_same((layer, twin), x, edges)
    assert type(layer)._orig_propagate is gnn.MessagePassing.propagate  # which explain mode needs


def test_a_shallow_copy_is_a_layer_of_its_own():
    originals = pair(gnn.SAGEConv(WIDTH, 4, "mean"))
    copies = tuple(map(copy.copy, originals))
    for layer in copies:
        layer._modules = layer._modules | {"aggr_module": gnn.SumAggregation()}
        layer.flow = "target_to_source"
    assert_same(copies, features(), random_edges())
    assert_same(originals, features(), random_edges())
    del originals
    assert_same(copies, features(), random_edges())


def test_a_layer_that_copies_itself():
    layers = pair(LAYERS["GCNConv"]())
    for layer in layers:
        register_parametrization(layer, "bias", nn.Tanh())  # which brings a __deepcopy__
    layers = copy.deepcopy(layers)
    assert_same(layers, features(), random_edges())


@pytest.mark.parametrize("model", [gnn.GCN, gnn.GAT])
def test_restore(model):
    model = model(WIDTH, 4, num_layers=3).double()
    x, edges = features(), random_edges()
    expected, attributes = model(x, edges), list(vars(model.convs[0]))
    tk.accelerate(model)
    model(x, edges)
    graph = weakref.ref(graph_of(model.convs[0]))
    model.convs[2].decomposed_layers = 2  # PyTorch Geometric puts its own propagate back
    assert tk.restore(model) == ["convs.0", "convs.1"]
    assert (graph(), list(vars(model.convs[0])), tk.restore(model)) == (None, attributes, [])
    assert b"tk_kernels" not in pickle.dumps(model)
    model.convs[2].decomposed_layers = 1
    tk.report(reset=True)
    torch.testing.assert_close(model(x, edges), expected)
    assert not {"propagate", "edge_updater"} & tk.report().keys()
    assert tk.accelerate(model).taken == ["convs.0", "convs.1", "convs.2"]
