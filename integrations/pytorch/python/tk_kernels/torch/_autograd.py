"""Gives an operator its derivatives in both modes.

`torch.library.register_autograd` knows reverse mode alone. Its operators drop a tangent without a word, wherever one
reaches them: in a backward pass, a trace or an exported program.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch._ops import OpOverload
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

Context = Any  # autograd's, which takes any attribute
Arguments = tuple[Any, ...]
Derivatives = tuple[Tensor | None, ...]

library = torch.library.Library("tk_kernels", "IMPL")


def register_derivatives(
    operator: OpOverload,
    save: Callable[[Context, Arguments, Any], None],
    backward: Callable[[Context, Tensor], Derivatives],
    tangent: Callable[[Arguments, Derivatives], Any],
) -> None:
    """Only the operator's first result is differentiable.

    Args:
        save: keeps what `backward` needs of the arguments and the result.
        backward: from the gradient of the result, those of the leading arguments.
        tangent: from the arguments and their tangents, of which some are None, the tangent of each result.
    """

    def run(keys: torch.DispatchKeySet, arguments: Arguments) -> object:
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    # This is one level of differentiation, as PyTorch's own formulas are, so torch.func can stack it. A Function turns
    # both modes off while it runs, and the levels below need them as they were.
    class Node(_SingleLevelFunction):
        @staticmethod
        def forward(ctx: Context, *inputs: Any) -> object:  # noqa: ANN401
            arguments, (keys, reverse_mode, forward_mode) = inputs[:-1], inputs[-1]
            with torch.set_grad_enabled(reverse_mode), forward_ad._set_fwd_grad_enabled(forward_mode):
                result = run(keys, arguments)
            ctx.set_materialize_grads(False)
            save(ctx, arguments, result)
            if forward_ad._current_level >= 0:
                ctx.save_for_forward(*[each if isinstance(each, Tensor) else None for each in arguments])
                ctx.constants = [None if isinstance(each, Tensor) else each for each in arguments]
            return result

        @staticmethod
        def backward(ctx: Context, gradient: Tensor | None, *_: None) -> Derivatives:
            leading = () if gradient is None else backward(ctx, gradient)
            return leading + (None,) * (len(ctx.needs_input_grad) - len(leading))

        @staticmethod
        def jvp(ctx: Context, *tangents: Tensor | None) -> object:
            with forward_ad._set_fwd_grad_enabled(True):
                saved = zip(ctx.saved_tensors, ctx.constants, strict=True)
                primals = [other if each is None else forward_ad.unpack_dual(each).primal for each, other in saved]
                return tangent(tuple(primals), tangents)

    Node._backward_cls.__name__ = f"{operator._opname}_backward"  # for a tensor's grad_fn, and in profiles

    def kernel(keys: torch.DispatchKeySet, *arguments: object) -> object:
        reverse_mode = torch.is_grad_enabled()
        if forward_ad._current_level < 0 and not (reverse_mode and torch._C._any_requires_grad(*arguments)):
            return run(keys, arguments)
        with enable_single_level_autograd_function():
            return Node.apply(*arguments, (keys, reverse_mode, torch._C._is_fwd_grad_enabled()))

    library.impl(operator, kernel, "Autograd", with_keyset=True)


def product_rule(operator: OpOverload) -> Callable[[Arguments, Derivatives], Tensor]:
    """The tangent of an operator that is linear in each argument that can have one."""

    def tangent(arguments: Arguments, tangents: Derivatives) -> Tensor:
        first, *others = (
            operator(*arguments[:i], each, *arguments[i + 1 :]) for i, each in enumerate(tangents) if each is not None
        )
        return sum(others, first)

    return tangent
