"""The operators on the onnx package's node tests, and beside the built-in ones."""

import contextlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from tk_onnxruntime import LIBRARY, calls, chain, make_model, one_node, session

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
PREFIXES = {
    "ScatterElements": "test_scatter_elements",
    "ScatterND": "test_scatternd",
    "GatherElements": "test_gather_elements",
    "Gather": "test_gather_[!e]",
    "GatherND": "test_gathernd",
    "ConstantOfShape": "test_constantofshape",
}
GATHERS = ["GatherElements", "Gather", "GatherND"]
INDEXING = ["ScatterElements", "ScatterND", *GATHERS]
DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@contextlib.contextmanager
def reaching_tk(op_type, count=1, prepared=False):
    before = calls(op_type, prepared)
    yield
    assert calls(op_type, prepared) - before == count


def assert_same(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


def assert_as_built_in(op_type, model, inputs, count=1, threads=0):
    with reaching_tk(op_type, 0):
        # The built-in ScatterND lets threads race for a duplicate index.
        expected = session(model, with_tk=False, threads=1).run(None, inputs)
    run = session(model, with_tk=True, threads=threads).run
    with reaching_tk(op_type, count):
        assert_same(run(None, inputs), expected)
    with reaching_tk(op_type, count, prepared=True):
        assert_same(run(None, inputs), expected)


def arguments(op_type, data, count, rng, index_dtype=np.int64):
    """Inputs that index the first axis of `data` `count` times, from either end."""
    shape = (count, *data.shape[1:])
    index_shape = {"ScatterND": (count, 1), "GatherND": (count, 1), "Gather": (count,)}.get(op_type, shape)
    indices = rng.integers(-len(data), len(data), index_shape, dtype=index_dtype)
    return (data, indices) if op_type in GATHERS else (data, indices, rng.choice(data.ravel(), shape))


def test_each_operator_has_node_tests():
    assert all(len(list(NODE_TESTS.glob(prefix + "*"))) >= 3 for prefix in PREFIXES.values())


@pytest.mark.parametrize(
    ("op_type", "name"),
    [(op_type, case.name) for op_type, prefix in PREFIXES.items() for case in sorted(NODE_TESTS.glob(prefix + "*"))],
)
def test_node(op_type, name):
    def tensors(pattern):
        files = sorted((NODE_TESTS / name / "test_data_set_0").glob(pattern))
        return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]

    model = onnx.load(NODE_TESTS / name / "model.onnx")
    inputs = dict(zip([each.name for each in model.graph.input], tensors("input_*"), strict=True))
    with reaching_tk(op_type):
        assert_same(session(model, with_tk=True).run(None, inputs), tensors("output_*"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op_type", INDEXING)
def test_dtypes_and_reductions(op_type, dtype, rng):
    inputs = arguments(op_type, rng.uniform(0, 3, (30, 7)).round(1).astype(dtype), 50, rng)
    assert_as_built_in(op_type, *one_node(op_type, *inputs))
    if op_type not in GATHERS:
        for reduction in {"float16": [], "bool": ["add", "mul"]}.get(dtype, ["add", "mul", "max", "min"]):
            assert_as_built_in(op_type, *one_node(op_type, *inputs, reduction=reduction))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("op_type", INDEXING)
def test_large(op_type, threads, rng):
    attributes = {} if op_type in GATHERS else {"reduction": "add"}
    for shape, count in [((5000, 48), 30_000), ((300_000,), 1_000_000)]:
        inputs = arguments(op_type, rng.random(shape, np.float32), count, rng)
        assert_as_built_in(op_type, *one_node(op_type, *inputs, **attributes), threads=threads)


@pytest.mark.parametrize("op_type", ["ScatterElements", "GatherElements", "Gather"])
def test_int32_indices_on_a_negative_axis(op_type, rng):
    inputs = arguments(op_type, rng.random((6, 6)), 6, rng, np.int32)
    assert_as_built_in(op_type, *one_node(op_type, *inputs, axis=-1))


@pytest.mark.parametrize("opset", [7, 11, 18])
@pytest.mark.parametrize("index_shape", [(), (5,), (2, 1, 3), (1,) * 16], ids=len)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather_with_an_index_of_any_rank(axis, index_shape, opset, rng):
    inputs = {"data": rng.random((3, 4, 5)), "indices": np.array(rng.integers(-3, 3, index_shape))}
    node = helper.make_node("Gather", list(inputs), ["output"], axis=axis)
    assert_as_built_in("Gather", make_model([node], inputs, opset=opset), inputs)


@pytest.mark.parametrize("tuples", [(), (7,), (2, 3)], ids=str)
@pytest.mark.parametrize(("batch_dims", "depth"), [(b, k) for b in range(4) for k in range(1, 5 - b)])
def test_gather_nd_with_batches(batch_dims, depth, tuples, rng):
    data = rng.random((1, 3, 4, 5))
    extents = np.array(data.shape[batch_dims : batch_dims + depth])
    indices = rng.integers(-extents, extents, (*data.shape[:batch_dims], *tuples, depth))
    assert_as_built_in("GatherND", *one_node("GatherND", data, indices, batch_dims=batch_dims))


@pytest.mark.parametrize(
    ("op_type", "index_shape", "attributes", "message"),
    [
        ("Gather", (1,), {"axis": 2}, "axis of Gather"),
        ("Gather", (1,), {"axis": -3}, "axis of Gather"),
        ("GatherND", (), {}, "more axes than batch_dims"),
        ("GatherND", (2, 1), {"batch_dims": -1}, "more axes than batch_dims"),
        ("GatherND", (2, 2), {"batch_dims": 1}, "must not be longer"),
    ],
)
def test_a_gather_without_an_output_shape_is_an_error(op_type, index_shape, attributes, message):
    inputs = {"data": np.zeros((2, 2)), "indices": np.zeros(index_shape, np.int64)}
    node = helper.make_node(op_type, list(inputs), ["output"], **attributes)
    with pytest.raises(Exception, match=message):
        session(make_model([node], inputs, shapes=dict.fromkeys(inputs)), with_tk=True).run(None, inputs)


@pytest.mark.parametrize("op_type", INDEXING)
def test_what_tk_lacks_goes_to_the_built_in(op_type, rng):
    strings, rank_17 = np.array(["a", "bc", "def"], dtype=object), rng.random((3,) + (1,) * 16)
    for data, count in [(strings, 4), (rank_17, 4), (rng.random(3), 0)]:
        assert_as_built_in(op_type, *one_node(op_type, *arguments(op_type, data, count, rng)), count=0)


@pytest.mark.parametrize(
    ("op_type", "indices", "updates", "message"),
    [
        ("ScatterElements", [3], [1.0], "indices element out of data bounds"),
        ("ScatterElements", [0], [1.0, 2.0], "Indices vs updates dimensions differs"),
        ("ScatterElements", [[0]], [[1.0]], "Indices must have the same rank as Input"),
        ("ScatterND", [[-4]], [1.0], "invalid indice found"),
        ("ScatterND", [[0]], [1.0, 2.0], "updates tensor should have shape"),
        ("ScatterND", [[0]], 1.0, "updates tensor should have shape"),
        ("ScatterND", [0], [1.0], "updates tensor should have shape"),
        ("GatherElements", [3], None, "Out of range value in index tensor"),
        ("Gather", [0, -4], None, "indices element out of data bounds"),
        ("GatherND", [[3]], None, "invalid index found"),
    ],
)
def test_errors_are_the_built_ins(op_type, indices, updates, message):
    model, inputs = one_node(op_type, *(np.array(each) for each in ([0.0] * 3, indices, updates) if each is not None))
    for with_tk in (False, True):
        with reaching_tk(op_type, 0), pytest.raises(Exception, match=message):
            session(model, with_tk).run(None, inputs)


def test_bad_settings_are_named():
    data, indices = np.zeros(1), np.zeros(1, np.int64)
    with pytest.raises(Exception, match="not 'mean'"):
        session(one_node("ScatterElements", data, indices, data, reduction="mean")[0], with_tk=True)
    with pytest.raises(Exception, match=r"tk\.threads must be a positive integer, not '2x'"):
        session(one_node("GatherElements", data, indices)[0], with_tk=True, **{"tk.threads": "2x"})


@pytest.mark.parametrize(
    ("data", "updates", "reduction", "expected"),
    [
        (np.float32([np.nan, 1]), [2, np.nan], "max", [np.nan, np.nan]),
        (np.float16([2048, 0]), [2, 1], "add", [2050, 1]),
        (np.bool_([False, True]), [True, False], "min", [False, False]),
    ],
)
def test_where_tk_goes_beyond_the_built_in(data, updates, reduction, expected):
    model, inputs = one_node("ScatterElements", data, np.arange(2), np.array(updates, data.dtype), reduction=reduction)
    assert_same(session(model, with_tk=True).run(None, inputs), [np.array(expected, data.dtype)])


@pytest.mark.parametrize("opset", [11, 13, 18, 23])
@pytest.mark.parametrize("shape", [[5, 4], ["rows", 4], [None, None], None], ids=str)
@pytest.mark.parametrize("op_type", INDEXING)
def test_shapes_and_types_flow_through_a_graph(op_type, shape, opset, rng):
    _, inputs = one_node(op_type, *arguments(op_type, rng.random((5, 4), np.float32), 5, rng))
    nodes = [
        helper.make_node("Neg", ["data"], ["negated"]),
        helper.make_node(op_type, ["negated", *list(inputs)[1:]], ["indexed"]),
        helper.make_node("Add", ["indexed", "negated"], ["sum"]),
        helper.make_node("Transpose", ["sum"], ["output"], perm=[1, 0]),
    ]
    shapes = {"data": shape} if "Elements" not in op_type else dict.fromkeys(inputs, shape)
    model = make_model(nodes, inputs, shapes, opset)
    assert_as_built_in(op_type, model, inputs)
    (expected,), (actual,) = (session(model, with_tk).get_outputs() for with_tk in (False, True))
    assert (actual.type, actual.shape) == (expected.type, expected.shape)


@pytest.mark.parametrize("op_type", ["ScatterElements", "ScatterND"])
def test_a_chain_works_in_place_but_not_on_the_models_input(op_type, rng):
    data = rng.random((50, 4))
    _, inputs = one_node(op_type, *arguments(op_type, data.copy(), 30, rng))
    assert_as_built_in(op_type, chain(op_type, 4, inputs, reduction="add"), inputs, count=4)
    assert_same([inputs["data"]], [data])


@pytest.mark.parametrize("op_type", INDEXING)
def test_constant_inputs_are_folded(op_type, rng):
    model, inputs = one_node(op_type, *arguments(op_type, rng.random((5, 4)), 3, rng))
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in inputs.items())
    del model.graph.input[:]
    assert_as_built_in(op_type, model, {}, count=0)


@pytest.mark.parametrize(("dtype", "opset"), [*((dtype, 9) for dtype in DTYPES), ("float32", 20), ("float32", 25)])
def test_constant_of_shape(dtype, opset):
    node = helper.make_node("ConstantOfShape", ["shape"], ["output"], value=numpy_helper.from_array(np.ones(1, dtype)))
    for shape in ([], [300, 1000], [2] + [1] * 16):
        inputs = {"shape": np.array(shape, np.int64)}
        assert_as_built_in("ConstantOfShape", make_model([node], inputs, opset=opset), inputs)


def test_constant_of_shape_without_a_value_and_with_a_bad_shape():
    model, _ = one_node("ConstantOfShape", np.array([2, 3]))
    run = session(model, with_tk=True).run
    with reaching_tk("ConstantOfShape"):
        assert_same(run(None, {"data": np.array([2, 3])}), [np.zeros((2, 3), np.float32)])
        with pytest.raises(Exception, match="ConstantOfShape node"):
            run(None, {"data": np.array([2, -3])})


@pytest.mark.parametrize("dtype", ["bool", "float32"])
@pytest.mark.parametrize("fault", ["short", "long"])
def test_a_value_that_cannot_be_read_fails_the_load(fault, dtype):
    value = numpy_helper.from_array(np.ones(1, dtype), "value")
    value.raw_data = {"short": value.raw_data[1:], "long": value.raw_data * 2}[fault]
    model, _ = one_node("ConstantOfShape", np.array([10_000_000]), value=value)
    for with_tk in (False, True):
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            session(model, with_tk)


@pytest.mark.parametrize("working_folder", ["model", "decoy", "empty"])
def test_a_value_in_external_data_is_refused_in_any_working_folder(working_folder, tmp_path, monkeypatch):
    for folder in ("model", "decoy", "empty"):
        (tmp_path / folder).mkdir()
    model, _ = one_node("ConstantOfShape", np.array([3]), value=numpy_helper.from_array(np.float32([1]), "value"))
    path = tmp_path / "model/model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="value.bin", convert_attribute=True, size_threshold=0)
    np.float32([9]).tofile(tmp_path / "decoy/value.bin")
    monkeypatch.chdir(tmp_path / working_folder)
    for with_tk in (False, True):
        with pytest.raises(Exception, match="external data"):
            session(path, with_tk)
    assert path.read_bytes(), "the calling thread can still open files"


def test_tuples_of_no_coordinates_name_the_whole_tensor():
    def run(data, tuples, updates, **attributes):
        model, inputs = one_node("ScatterND", data, np.zeros((tuples, 0), np.int64), updates, **attributes)
        return session(model, with_tk=True).run(None, inputs)

    data, updates = np.float32([1, 2]), np.float32([[10, 20], [100, 200]])
    assert_same(run(data, 2, updates), [updates[1]])
    assert_same(run(data, 2, updates, reduction="add"), [np.float32([111, 222])])
    assert_same(run(data, 0, updates[:0]), [data])
    strings = np.array([["a"]], dtype=object)
    for bad in [(data, 3, updates), (data, 0, updates), (strings[0], 1, strings)]:
        with pytest.raises(Exception, match="tuples of no coordinates"):
            run(*bad)


@pytest.mark.parametrize("reduction", ["max", "min"])
@pytest.mark.parametrize(("op_type", "indices"), [("ScatterElements", [0, 1]), ("ScatterND", [[0], [1]])])
def test_the_earlier_zero_wins_a_tie(op_type, indices, reduction):
    zeros = np.float32([0.0, -0.0])
    model, inputs = one_node(op_type, zeros, np.array(indices), -zeros, reduction=reduction)
    assert session(model, with_tk=True).run(None, inputs)[0].tobytes() == zeros.tobytes()


def test_a_session_that_flushes_denormals_gets_them_flushed():
    # In a process of its own: only the first session sets the calling thread's mode, and it does so for good.
    script = """if True:
        import numpy as np
        from tk_onnxruntime import calls, one_node, session
        tiny = np.uint32([1]).view(np.float32)
        for reduction, bits, served in [("add", 0, 0), ("none", 1, 1)]:
            model, inputs = one_node("ScatterElements", tiny, np.array([0]), tiny, reduction=reduction)
            for with_tk in (True, False):
                (result,) = session(model, with_tk, **{"session.set_denormal_as_zero": "1"}).run(None, inputs)
                assert result.view(np.uint32)[0] == bits
            assert calls("ScatterElements") == served
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def in_local_function(model):
    """The model's one node inside a function."""
    (node,) = model.graph.node
    function = helper.make_function("local", "Wrapped", node.input, node.output, [node], model.opset_import)
    call = helper.make_node("Wrapped", node.input, node.output, domain="local")
    graph = helper.make_graph([call], "graph", model.graph.input, model.graph.output)
    imports = [helper.make_opsetid("local", 1), *model.opset_import]
    return helper.make_model(graph, opset_imports=imports, functions=[function], ir_version=model.ir_version)


@pytest.mark.parametrize("op_type", PREFIXES)
def test_a_node_in_a_local_function(op_type, rng):
    arrays = arguments(op_type, rng.random((5, 4)), 3, rng) if op_type in INDEXING else [np.array([2, 3])]
    model, inputs = one_node(op_type, *arrays)
    assert_as_built_in(op_type, in_local_function(model), inputs)


def feeds_of_any_length(op_type, rng):
    """A model with free extents, and a function that draws inputs for so many indices."""

    def draw(count):
        arrays = arguments(op_type, rng.random((9, 4)), count, rng) if op_type in INDEXING else [np.array([count, 4])]
        return one_node(op_type, *arrays)[1]

    inputs = draw(1)
    node = helper.make_node(op_type, list(inputs), ["output"])
    return make_model([node], inputs, {name: [None] * array.ndim for name, array in inputs.items()}), draw


@pytest.mark.parametrize("op_type", PREFIXES)
def test_a_node_is_prepared_once_its_shapes_repeat(op_type, rng):
    model, draw = feeds_of_any_length(op_type, rng)
    built_in, run = session(model, with_tk=False, threads=1).run, session(model, with_tk=True).run
    for count, prepared in [(3, 0), (3, 1), (3, 1), (4, 0), (5, 0), (3, 1), (6, 0), (6, 1), (3, 0)]:
        inputs = draw(count)
        with reaching_tk(op_type), reaching_tk(op_type, prepared, prepared=True):
            assert_same(run(None, inputs), built_in(None, inputs))


@pytest.mark.parametrize("op_type", INDEXING)
def test_a_prepared_node_still_checks_its_indices(op_type, rng):
    model, draw = feeds_of_any_length(op_type, rng)
    run = session(model, with_tk=True).run
    good = draw(3)
    expected = run(None, good)
    run(None, good)
    with reaching_tk(op_type, 0), pytest.raises(Exception, match=r"out of data bounds|invalid ind|Out of range"):
        run(None, good | {"indices": good["indices"] + 18})
    with reaching_tk(op_type, prepared=True):
        assert_same(run(None, good), expected)


@pytest.mark.parametrize("op_type", PREFIXES)
def test_threads_may_run_one_session_on_different_shapes(op_type, rng):
    model, draw = feeds_of_any_length(op_type, rng)
    built_in, run = session(model, with_tk=False, threads=1).run, session(model, with_tk=True, threads=1).run
    feeds = [draw(count) for count in np.repeat(rng.integers(2000, 2003, 60), 5)]
    before = calls(op_type, prepared=True)
    with reaching_tk(op_type, len(feeds)), ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: run(None, inputs), feeds))
    assert calls(op_type, prepared=True) > before
    for inputs, result in zip(feeds, results, strict=True):
        assert_same(result, built_in(None, inputs))


@pytest.mark.parametrize("cpus", sorted({1, len(os.sched_getaffinity(0))}))
def test_threads_follow_the_cpu_affinity(cpus):
    script = f"""if True:
        import os
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cpus}])
        import numpy as np
        from tk_onnxruntime import one_node, session
        model, inputs = one_node("GatherElements", np.zeros(9), np.zeros(1_000_000, np.int64))
        session(model, with_tk=True).run(None, inputs)
    """
    traced = os.environ | {"TK_TRACE": "1"}
    trace = subprocess.run(
        [sys.executable, "-c", script], env=traced, capture_output=True, text=True, check=True
    ).stderr
    assert re.findall(r"of (\d+) threads", trace) == [str(cpus)]


@pytest.mark.parametrize(("imported", "saved"), [([18], 18), ([], 1000)])
def test_the_opset_of_a_saved_model(imported, saved, tmp_path):
    model = make_model([helper.make_node("Binarizer", ["data"], ["output"])], {"data": np.zeros(2, np.float32)})
    model.graph.node[0].domain = "ai.onnx.ml"
    del model.opset_import[:]
    model.opset_import.extend([helper.make_opsetid("ai.onnx.ml", 1), *(helper.make_opsetid("", n) for n in imported)])
    session(model, with_tk=True, save_as=tmp_path / "saved.onnx")
    assert {each.domain: each.version for each in onnx.load(tmp_path / "saved.onnx").opset_import}[""] == saved


def test_exports_nothing_of_tk():
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--demangle", LIBRARY], text=True)
    assert re.findall(r"\btk(?:::|_)\w+", symbols) == ["tk_onnxruntime_calls", "tk_onnxruntime_prepared_calls"]
