"""The shapes, derivatives and batching rules of the operators in library/operators.cpp.

Every derivative is made of the same operators, so it can be differentiated and batched again.
"""

from typing import Any

import torch
from torch import Tensor
from torch.library import register_fake

from ._autograd import Arguments, Context, Derivatives, product_rule, register_derivatives
from ._batching import register_batching
from ._library import ops

graph = ops.graph.default
graph_from_csr = ops.graph_from_csr.default
add_neighbours = ops.add_neighbours.default
dot_neighbours = ops.dot_neighbours.default
softmax_edges = ops.softmax_edges.default
best_neighbour = ops.best_neighbour.default
best_shared = ops.best_shared.default
average_ties = ops.average_ties.default
add_at = ops.add_at.default
take_at = ops.take_at.default
best_at = ops.best_at.default
index_of_offsets = ops.index_of_offsets.default


def resized(x: Tensor, dim: int, extent: int) -> list[int]:
    """The shape of `x`, but for one axis."""
    shape = list(x.shape)
    shape[dim] = extent
    return shape


def ends_like(nodes: Tensor, x: Tensor) -> Tensor:
    """One row of a graph's edges, as the index of `add_at` or `take_at` along the first axis of `x`."""
    return nodes.view(nodes.size(0), *[1] * (x.dim() - 1))


@register_fake(graph)
def graph_shape(edge_index: Tensor, sources: int, targets: int) -> Tensor:
    return edge_index.new_empty(edge_index.shape)


@register_fake(graph_from_csr)
def graph_from_csr_shape(offsets: Tensor, neighbours: Tensor, sources: int) -> Tensor:
    return neighbours.new_empty((2, neighbours.numel()), dtype=torch.int64)


@register_fake(add_neighbours)
def add_shape(x: Tensor, weight: Tensor | None, edges: Tensor, transposed: bool, size: int, mean: bool) -> Tensor:
    return x.new_empty((size, *x.shape[1:]))


@register_fake(dot_neighbours)
def dot_shape(by_target: Tensor, by_source: Tensor, edges: Tensor, transposed: bool) -> Tensor:
    return by_target.new_empty((edges.size(1), *by_target.shape[1:-1]))


@register_fake(softmax_edges)
def softmax_shape(scores: Tensor, edges: Tensor, size: int) -> Tensor:
    return scores.new_empty(scores.shape)


@register_fake(best_neighbour)
def best_shape(x: Tensor, edges: Tensor, size: int, largest: bool, with_winners: bool) -> tuple[Tensor, Tensor]:
    winners = x.new_empty((size if with_winners else 0, *x.shape[1:]), dtype=torch.int64)
    return x.new_empty((size, *x.shape[1:])), winners


@register_fake(best_shared)
def best_shared_shape(x: Tensor, edges: Tensor, size: int, largest: bool) -> Tensor:
    return x.new_empty((size, *x.shape[1:]))


@register_fake(average_ties)
def average_ties_shape(values: Tensor, x: Tensor, best: Tensor, edges: Tensor, transposed: bool) -> Tensor:
    return values.new_empty((x if transposed else best).shape)


@register_fake(add_at)
def add_at_shape(values: Tensor, index: Tensor, dim: int, size: int, skips: bool) -> Tensor:
    return values.new_empty(resized(values, dim, size))


@register_fake(take_at)
def take_at_shape(x: Tensor, index: Tensor, dim: int, skips: bool) -> Tensor:
    return x.new_empty(resized(x, dim, index.size(dim)))


@register_fake(best_at)
def best_at_shape(
    start: Tensor, values: Tensor, index: Tensor, dim: int, largest: bool, skips: bool
) -> tuple[Tensor, Tensor]:
    return start.new_empty(start.shape), start.new_empty(start.shape, dtype=torch.int64)


@register_fake(index_of_offsets)
def index_of_offsets_shape(offsets: Tensor, length: int) -> Tensor:
    return offsets.new_empty(resized(offsets, -1, length), dtype=torch.int64)


def save_add(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    x, weight, edges, ctx.transposed, _, ctx.mean = inputs
    ctx.sources = x.size(0)
    ctx.save_for_backward(x if weight is not None and weight.requires_grad else None, weight, edges)


def add_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    x, weight, edges = ctx.saved_tensors
    if ctx.mean:
        ones = torch.ones(ctx.sources, 1, dtype=torch.promote_types(gradient.dtype, torch.float32), device="cpu")
        degrees = add_neighbours(ones, None, edges, ctx.transposed, gradient.size(0), False).clamp_(min=1)
        gradient = (gradient / degrees.view(-1, *[1] * (gradient.dim() - 1))).to(gradient.dtype)
    of_x = of_weight = None
    if ctx.needs_input_grad[0]:
        of_x = add_neighbours(gradient, weight, edges, not ctx.transposed, ctx.sources, False)
    if x is not None:
        of_weight = dot_neighbours(gradient, x, edges, ctx.transposed)
    return of_x, of_weight


def save_dot(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.transposed = inputs[3]


def dot_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    by_target, by_source, edges = ctx.saved_tensors
    of_target = of_source = None
    if ctx.needs_input_grad[0]:
        of_target = add_neighbours(by_source, gradient, edges, ctx.transposed, by_target.size(0), False)
    if ctx.needs_input_grad[1]:
        of_source = add_neighbours(by_target, gradient, edges, not ctx.transposed, by_source.size(0), False)
    return of_target, of_source


def through_softmax(shares: Tensor, change: Tensor, edges: Tensor, size: int) -> Tensor:
    """A softmax's Jacobian is symmetric, so this serves both modes."""
    targets, weighted = ends_like(edges[1], shares), shares * change
    totals = take_at(add_at(weighted, targets, 0, size, False), targets, 0, False)
    return torch.addcmul(weighted, shares, totals, value=-1)


def save_softmax(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(output, inputs[1])
    ctx.targets = inputs[2]


def softmax_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    shares, edges = ctx.saved_tensors
    return (through_softmax(shares, gradient, edges, ctx.targets),)


def softmax_tangent(inputs: Arguments, tangents: Arguments) -> Tensor:
    return through_softmax(softmax_edges(*inputs), tangents[0], *inputs[1:])


def find_winners(x: Tensor, edges: Tensor, size: int, largest: bool) -> Tensor:
    """A node without edges has the winner -1, which is skipped."""
    return best_neighbour(x.detach(), edges, size, largest, True)[1]


def save_best(ctx: Context, inputs: Arguments, output: tuple[Tensor, Tensor]) -> None:
    """A program that was traced without gradients asks for no winners, and may be differentiated all the same."""
    x, edges, ctx.targets, ctx.largest, ctx.with_winners = inputs
    ctx.sources = x.size(0)
    ctx.save_for_backward(*([output[1]] if ctx.with_winners else [x, edges]))


def best_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    saved = ctx.saved_tensors
    winners = saved[0] if ctx.with_winners else find_winners(saved[0], saved[1], ctx.targets, ctx.largest)
    return (add_at(gradient, winners, 0, ctx.sources, True),)


def best_tangent(inputs: Arguments, tangents: Arguments) -> Derivatives:
    return take_at(tangents[0], find_winners(*inputs[:4]), 0, True), None


def save_shared(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(inputs[0], output, inputs[1])


def shared_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    x, best, edges = ctx.saved_tensors
    return (average_ties(gradient, x.detach(), best.detach(), edges, True),)


def shared_tangent(inputs: Arguments, tangents: Arguments) -> Tensor:
    x, edges = inputs[0].detach(), inputs[1]
    return average_ties(tangents[0], x, best_shared(x, *inputs[1:]), edges, False)


def save_ties(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[1:4])
    ctx.transposed = inputs[4]


def ties_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    """`x` and `best` only select, and come detached."""
    return (average_ties(gradient, *ctx.saved_tensors, not ctx.transposed),)


def save_indexed(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    x, index, ctx.dim, *_, ctx.skips = inputs
    ctx.size = x.size(ctx.dim)
    ctx.save_for_backward(index)


def add_at_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    return (take_at(gradient, *ctx.saved_tensors, ctx.dim, ctx.skips),)


def take_at_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    return (add_at(gradient, *ctx.saved_tensors, ctx.dim, ctx.size, ctx.skips),)


def save_best_at(ctx: Context, inputs: Arguments, output: tuple[Tensor, Tensor]) -> None:
    ctx.dim = inputs[3]
    ctx.length = inputs[1].size(ctx.dim)
    ctx.save_for_backward(output[1])


def best_at_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    (winners,) = ctx.saved_tensors
    of_start = gradient.masked_fill(winners < ctx.length, 0) if ctx.needs_input_grad[0] else None
    return of_start, add_at(gradient, winners, ctx.dim, ctx.length, True)


def best_at_tangent(inputs: Arguments, tangents: Arguments) -> Derivatives:
    (start, values, _, dim, *_), (of_start, of_values, *_) = inputs, tangents
    winners = best_at(start.detach(), values.detach(), *inputs[2:])[1]
    taken: Any = 0 if of_values is None else take_at(of_values, winners, dim, True)
    return taken if of_start is None else of_start.where(winners == values.size(dim), taken), None


register_derivatives(add_neighbours, save_add, add_backward, product_rule(add_neighbours))
register_derivatives(dot_neighbours, save_dot, dot_backward, product_rule(dot_neighbours))
register_derivatives(softmax_edges, save_softmax, softmax_backward, softmax_tangent)
register_derivatives(best_neighbour, save_best, best_backward, best_tangent)
register_derivatives(best_shared, save_shared, shared_backward, shared_tangent)
register_derivatives(average_ties, save_ties, ties_backward, product_rule(average_ties))
register_derivatives(add_at, save_indexed, add_at_backward, product_rule(add_at))
register_derivatives(take_at, save_indexed, take_at_backward, product_rule(take_at))
register_derivatives(best_at, save_best_at, best_at_backward, best_at_tangent)

for operator in (graph, add_neighbours, dot_neighbours, softmax_edges, best_neighbour, best_shared, average_ties):
    register_batching(operator, axis=1)  # after the nodes or edges
for operator in (add_at, take_at, best_at, index_of_offsets):
    register_batching(operator, axis=0)
