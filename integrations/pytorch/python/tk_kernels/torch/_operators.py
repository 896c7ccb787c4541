"""The shapes and gradients of the operators in library/graph.cpp.

Every gradient is made of the same operators, so it can be differentiated again.
"""

import torch
from torch import Tensor
from torch.library import register_fake

from ._autograd import Arguments, Context, Derivatives, product_rule, register_derivatives
from ._library import ops

graph = ops.graph.default
graph_from_csr = ops.graph_from_csr.default
add_neighbours = ops.add_neighbours.default
dot_neighbours = ops.dot_neighbours.default
best_neighbour = ops.best_neighbour.default
add_to_winners = ops.add_to_winners.default
best_shared = ops.best_shared.default
add_ties = ops.add_ties.default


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


@register_fake(best_neighbour)
def best_shape(x: Tensor, edges: Tensor, size: int, largest: bool, with_winners: bool) -> tuple[Tensor, Tensor]:
    winners = x.new_empty((size if with_winners else 0, *x.shape[1:]), dtype=torch.int64)
    return x.new_empty((size, *x.shape[1:])), winners


@register_fake(add_to_winners)
def add_to_winners_shape(gradient: Tensor, winners: Tensor, size: int) -> Tensor:
    return gradient.new_empty((size, *gradient.shape[1:]))


@register_fake(best_shared)
def best_shared_shape(x: Tensor, edges: Tensor, size: int, largest: bool) -> Tensor:
    return x.new_empty((size, *x.shape[1:]))


@register_fake(add_ties)
def add_ties_shape(values: Tensor, x: Tensor, best: Tensor, edges: Tensor, transposed: bool) -> Tensor:
    return values.new_empty((x if transposed else best).shape)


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


def at_winners(rows: Tensor, winners: Tensor) -> Tensor:
    """A node without edges has the winner -1, and reads a row of zeros."""
    return torch.cat([rows.new_zeros((1, *rows.shape[1:])), rows]).gather(0, winners + 1)


def find_winners(x: Tensor, edges: Tensor, size: int, largest: bool) -> Tensor:
    return best_neighbour(x.detach(), edges, size, largest, True)[1]


def save_best(ctx: Context, inputs: Arguments, output: tuple[Tensor, Tensor]) -> None:
    """A program that was traced without gradients asks for no winners, and may be differentiated all the same."""
    x, edges, ctx.targets, ctx.largest, ctx.with_winners = inputs
    ctx.sources = x.size(0)
    ctx.save_for_backward(*([output[1]] if ctx.with_winners else [x, edges]))


def best_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    saved = ctx.saved_tensors
    winners = saved[0] if ctx.with_winners else find_winners(saved[0], saved[1], ctx.targets, ctx.largest)
    return (add_to_winners(gradient, winners, ctx.sources),)


def best_tangent(inputs: Arguments, tangents: Arguments) -> Derivatives:
    return at_winners(tangents[0], find_winners(*inputs[:4])), None


def save_winners(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])


def winners_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    return (at_winners(gradient, *ctx.saved_tensors),)


def count_ties(x: Tensor, best: Tensor, edges: Tensor) -> Tensor:
    """What to divide by, in at least float32. It is NaN where `best` is, which as in PyTorch spoils all those edges."""
    ones = x.new_ones(x.shape[1:], dtype=torch.promote_types(x.dtype, torch.float32)).expand(x.shape)
    return add_ties(ones, x, best, edges, False).clamp_min_(1).masked_fill_(best.isnan(), torch.nan)


def save_shared(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(inputs[0], output, inputs[1])


def shared_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    x, best, edges = (each.detach() for each in ctx.saved_tensors)
    return (add_ties(gradient / count_ties(x, best, edges), x, best, edges, True).to(x.dtype),)


def shared_tangent(inputs: Arguments, tangents: Arguments) -> Tensor:
    x, edges = inputs[0].detach(), inputs[1]
    best = best_shared(x, *inputs[1:])
    count = count_ties(x, best, edges)
    return (add_ties(tangents[0].to(count.dtype), x, best, edges, False) / count).to(x.dtype)


def save_ties(ctx: Context, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[1:4])
    ctx.transposed = inputs[4]


def ties_backward(ctx: Context, gradient: Tensor) -> Derivatives:
    """`x` and `best` only select, and come detached."""
    return (add_ties(gradient, *ctx.saved_tensors, not ctx.transposed),)


register_derivatives(add_neighbours, save_add, add_backward, product_rule(add_neighbours))
register_derivatives(dot_neighbours, save_dot, dot_backward, product_rule(dot_neighbours))
register_derivatives(best_neighbour, save_best, best_backward, best_tangent)
register_derivatives(add_to_winners, save_winners, winners_backward, product_rule(add_to_winners))
register_derivatives(best_shared, save_shared, shared_backward, shared_tangent)
register_derivatives(add_ties, save_ties, ties_backward, product_rule(add_ties))
