"""Times models with the built-in operators and with tk. Data is float32 and indices are random int64."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
import onnxruntime
from timing import Workload, print_table
from tk_onnxruntime import chain, one_node, session

THREADS = len(os.sched_getaffinity(0))
rng = np.random.default_rng(0)


def timed(op_type: str, *arrays: np.ndarray, **attributes: object) -> Workload:
    return timed_model(*one_node(op_type, *arrays, **attributes))


def timed_model(model: onnx.ModelProto, inputs: dict[str, np.ndarray]) -> Workload:
    # Each session has a pool, and the idle one's spinning would take a core from the other.
    config = {"session.force_spinning_stop": "1"}
    sessions = {with_tk: session(model, with_tk, THREADS, None, **config) for with_tk in (False, True)}
    return lambda with_tk: partial(sessions[with_tk].run, None, inputs)


def floats(*shape: int) -> np.ndarray:
    return rng.random(shape, np.float32)


def scatter_rows(size: int, count: int, width: int, reduction: str) -> Workload:
    indices = np.repeat(rng.integers(size, size=(count, 1)), width, axis=1)
    return timed("ScatterElements", floats(size, width), indices, floats(count, width), reduction=reduction)


def scatter_elements(shape: tuple[int, ...], updates: tuple[int, ...], axis: int, reduction: str) -> Workload:
    indices = rng.integers(shape[axis], size=updates)
    return timed("ScatterElements", floats(*shape), indices, floats(*updates), axis=axis, reduction=reduction)


def scatter_nd(shape: tuple[int, ...], count: int, depth: int, reduction: str) -> Workload:
    indices = rng.integers(shape[:depth], size=(count, depth))
    return timed("ScatterND", floats(*shape), indices, floats(count, *shape[depth:]), reduction=reduction)


def gather_elements(shape: tuple[int, ...], axis: int) -> Workload:
    return timed("GatherElements", floats(*shape), rng.integers(shape[axis], size=shape), axis=axis)


def gather(shape: tuple[int, ...], count: int, axis: int) -> Workload:
    return timed("Gather", floats(*shape), rng.integers(shape[axis], size=count), axis=axis)


def gather_nd(shape: tuple[int, ...], count: int, depth: int, batch_dims: int = 0) -> Workload:
    indices = rng.integers(shape[batch_dims : batch_dims + depth], size=(*shape[:batch_dims], count, depth))
    return timed("GatherND", floats(*shape), indices, batch_dims=batch_dims)


def scatter_chain(op_type: str) -> Workload:
    indices = rng.integers(50_000, size=(16, 1 if op_type == "ScatterND" else 64))
    inputs = {"data": floats(50_000, 64), "indices": indices, "updates": floats(16, 64)}
    return timed_model(chain(op_type, 8, inputs), inputs)


def constant_of_shape(count: int) -> Workload:
    return timed("ConstantOfShape", np.array([count]), value=onnx.numpy_helper.from_array(np.float32([1.5])))


SQUARE = (2000, 2000)
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "`ScatterElements` add, 200k rows of 64 into 50k": partial(scatter_rows, 50_000, 200_000, 64, "add"),
    "`ScatterElements` max, 200k rows of 64 into 50k": partial(scatter_rows, 50_000, 200_000, 64, "max"),
    "`ScatterElements` add, 4M elements into 1M": partial(scatter_elements, (1_000_000,), (4_000_000,), 0, "add"),
    "`ScatterElements`, 2000 x 2000 indices, axis 1": partial(scatter_elements, SQUARE, SQUARE, 1, "none"),
    "`ScatterND`, 200k rows of 64 into 400k": partial(scatter_nd, (400_000, 64), 200_000, 1, "none"),
    "`ScatterND` add, 400k rows of 64 into 50k": partial(scatter_nd, (50_000, 64), 400_000, 1, "add"),
    "`ScatterND`, 1M elements into 2000 x 2000": partial(scatter_nd, SQUARE, 1_000_000, 2, "none"),
    "`GatherElements`, 2000 x 2000 indices, axis 0": partial(gather_elements, SQUARE, 0),
    "`GatherElements`, 2000 x 2000 indices, axis 1": partial(gather_elements, SQUARE, 1),
    "`Gather`, 200k rows of 64 from 50k": partial(gather, (50_000, 64), 200_000, 0),
    "`Gather`, 512 rows of 768 from 30k": partial(gather, (30_000, 768), 512, 0),
    "`Gather`, 4M elements from 1M": partial(gather, (1_000_000,), 4_000_000, 0),
    "`Gather`, 1000 columns of 2000 x 2000": partial(gather, SQUARE, 1000, 1),
    "`GatherND`, 200k rows of 64 from 50k": partial(gather_nd, (50_000, 64), 200_000, 1),
    "`GatherND`, 1M elements from 2000 x 2000": partial(gather_nd, SQUARE, 1_000_000, 2),
    "`GatherND`, 32 batches of 2000 rows of 16 from 8000": partial(gather_nd, (32, 8000, 16), 2000, 1, 1),
    "a chain of 8 `ScatterElements`, 16 rows of 64 into 50k": partial(scatter_chain, "ScatterElements"),
    "a chain of 8 `ScatterND`, 16 rows of 64 into 50k": partial(scatter_chain, "ScatterND"),
    "`ConstantOfShape`, 16M elements": partial(constant_of_shape, 16_000_000),
    "small: `ScatterElements` add, 64 elements": partial(scatter_elements, (64,), (64,), 0, "add"),
    "small: `ScatterND`, 64 elements": partial(scatter_nd, (8, 8), 64, 2, "none"),
    "small: `GatherElements`, 64 elements": partial(gather_elements, (64,), 0),
    "small: `Gather`, 64 elements": partial(gather, (64,), 64, 0),
    "small: `GatherND`, 64 elements": partial(gather_nd, (8, 8), 64, 2),
}

if __name__ == "__main__":
    print_table(f"ONNX Runtime {onnxruntime.__version__}, {THREADS} threads", WORKLOADS)
