"""The shapes and gradients of the operators in library/graph.cpp.

Every gradient is made of the same operators, so it can be differentiated again.
"""

from typing import Any

import torch
from torch import Tensor
from torch.library import register_autograd, register_fake

from ._library import ops

graph = ops.graph.default
graph_from_csr = ops.graph_from_csr.default
add_neighbours = ops.add_neighbours.default
dot_neighbours = ops.dot_neighbours.default
best_neighbour = ops.best_neighbour.default
add_to_winners = ops.add_to_winners.default

Context = Any  # autograd's, which takes any attribute
Gradients = tuple[Tensor | None, ...]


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


def save_add(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, edges, ctx.transposed, _, ctx.mean = inputs
    ctx.sources = x.size(0)
    ctx.save_for_backward(x if weight is not None and weight.requires_grad else None, weight, edges)


def add_backward(ctx: Context, gradient: Tensor) -> Gradients:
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
    return of_x, of_weight, None, None, None, None


def save_dot(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.transposed = inputs[3]


def dot_backward(ctx: Context, gradient: Tensor) -> Gradients:
    by_target, by_source, edges = ctx.saved_tensors
    of_target = of_source = None
    if ctx.needs_input_grad[0]:
        of_target = add_neighbours(by_source, gradient, edges, ctx.transposed, by_target.size(0), False)
    if ctx.needs_input_grad[1]:
        of_source = add_neighbours(by_target, gradient, edges, not ctx.transposed, by_source.size(0), False)
    return of_target, of_source, None, None


def save_best(ctx: Context, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.sources = inputs[0].size(0)
    ctx.save_for_backward(output[1])
    ctx.set_materialize_grads(False)  # or autograd fills a tensor with zeros for the winners


def best_backward(ctx: Context, gradient: Tensor | None, _: None) -> Gradients:
    of_x = None if gradient is None else add_to_winners(gradient, *ctx.saved_tensors, ctx.sources)
    return of_x, None, None, None, None


def save_winners(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])


def winners_backward(ctx: Context, gradient: Tensor) -> Gradients:
    (winners,) = ctx.saved_tensors
    # A node without edges has the winner -1, and reads a row of zeros.
    padded = torch.cat([gradient.new_zeros((1, *gradient.shape[1:])), gradient])
    return padded.gather(0, winners + 1), None, None


register_autograd(add_neighbours, add_backward, setup_context=save_add)
register_autograd(dot_neighbours, dot_backward, setup_context=save_dot)
register_autograd(best_neighbour, best_backward, setup_context=save_best)
register_autograd(add_to_winners, winners_backward, setup_context=save_winners)
