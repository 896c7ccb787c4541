"""Sessions with or without the library that `run` builds, and models to give them."""

import ctypes
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper

LIBRARY = Path(__file__).resolve().parents[2] / "build/onnxruntime/libtk_onnxruntime.so"


def calls(op_type: str, prepared: bool = False) -> int:
    """How many calls of the operator tk has served, or how many of those were prepared."""
    function = ctypes.CDLL(str(LIBRARY))["tk_onnxruntime_prepared_calls" if prepared else "tk_onnxruntime_calls"]
    function.restype = ctypes.c_int64
    return int(function(op_type.encode()))


def session(
    model: onnx.ModelProto | Path, with_tk: bool, threads: int = 0, save_as: Path | None = None, **config: str
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    if save_as:
        options.optimized_model_filepath = str(save_as)
    if threads:
        options.intra_op_num_threads = threads
        options.add_session_config_entry("tk.threads", str(threads))
    for key, value in config.items():
        options.add_session_config_entry(key, value)
    if with_tk:
        options.register_custom_ops_library(str(LIBRARY))
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, np.ndarray],
    shapes: Mapping[str, Sequence[int | str | None] | None] | None = None,
    opset: int = 18,
) -> onnx.ModelProto:
    """A model whose inputs are like `inputs`, but for `shapes`. Its output, the last node's, is left to inference."""
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), (shapes or {}).get(name, array.shape)
        )
        for name, array in inputs.items()
    ]
    graph = helper.make_graph(nodes, "graph", declared, [helper.make_empty_tensor_value_info(nodes[-1].output[0])])
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def chain(op_type: str, length: int, inputs: Mapping[str, np.ndarray], **attributes: object) -> onnx.ModelProto:
    """Each node's output is the data of the next."""
    data, *others = inputs
    names = [data, *(f"step{step}" for step in range(length))]
    nodes = [helper.make_node(op_type, [before, *others], [after], **attributes) for before, after in pairwise(names)]
    return make_model(nodes, inputs)


def one_node(op_type: str, *arrays: np.ndarray, **attributes: object) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """A model of one node, and its inputs by name."""
    inputs = dict(zip(("data", "indices", "updates"), arrays, strict=False))
    return chain(op_type, 1, inputs, **attributes), inputs
