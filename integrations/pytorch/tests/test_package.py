"""The installed package, and the library that is loaded by path, each in a new process outside the checkout."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tk_kernels.torch as tk
import torch
from tk_kernels.torch import _library

ROOT = Path(__file__).parents[3]


def run(program, folder):
    program = f"import gc; gc.disable()\n{program}"  # The collector slows PyTorch's imports.
    subprocess.run([sys.executable, "-I", "-c", program], cwd=folder, check=True)


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text())


def test_it_is_installed_and_typed():
    assert Path(tk.__file__).is_relative_to(sys.prefix)
    assert "tk_kernels/py.typed" in map(str, importlib.metadata.files("tk-kernels"))
    numbers = re.findall(r"_(?:MAJOR|MINOR|PATCH) (\d+)", (ROOT / "include/tk/version.h").read_text())
    assert importlib.metadata.version("tk-kernels") == ".".join(numbers)


def test_the_readme_and_the_manual(tmp_path):
    """The manual's last example loads the library by path, which thus meets the package's in one process."""
    (readme,), manual = python_blocks("README.md"), "\n".join(python_blocks("docs/pytorch.md"))
    (tmp_path / "build").symlink_to(ROOT / "build")
    run(f"{readme}\ntk.disable()\ntk.report(reset=True)\nexec({manual!r}, {{}})", tmp_path)


def test_importing_changes_nothing_and_needs_no_geometric(tmp_path):
    program = """
import sys, torch
sys.modules["torch_geometric"] = None  # as if it were not installed
before = torch._C._dispatch_dump("aten::scatter_add")
import tk_kernels.torch as tk
torch.ones(3)
assert torch._C._dispatch_dump("aten::scatter_add") == before and tk.report() == {}
assert tk.accelerate(torch.nn.Linear(2, 2)) == tk.Acceleration()

tk.enable()
assert "torch._inductor" not in sys.modules
import torch._inductor.compile_fx
assert torch.ops.aten.index_put.default in torch._inductor.lowering.user_lowerings
"""
    run(program, tmp_path)


def test_a_patch_before_the_import_and_pickles_of_format_1(tmp_path):
    """format_1.pickle is from version 0.2. It holds an accelerated GAT, a Graph, and inputs with their results."""
    program = f"""
import copy, pickle, weakref, torch
from torch_geometric.nn import GINConv
patched = GINConv(torch.nn.Identity())
stock_message, GINConv.message = GINConv.message, lambda self, x_j: 2 * x_j
import tk_kernels.torch as tk

with open({str(Path(__file__).with_name("format_1.pickle"))!r}, "rb") as file:
    model, graph, x, edges, expected = pickle.load(file)
for each in (model, pickle.loads(pickle.dumps(model))):
    out = each(x, edges.int())  # Neither enable nor accelerate has been called.
    torch.testing.assert_close((out, *torch.autograd.grad(out.square().sum(), x), tk.aggregate(graph, x)), expected)
assert tk.report() == dict(propagate=tk.Calls(4, dict()), edge_updater=tk.Calls(4, dict()))

twin, layer = copy.copy(model.convs[0]), weakref.ref(model.convs[0])
del model, out
assert layer() is None and twin(x, edges).shape == (5, 6)

assert tk.accelerate(patched).left == {{"": "its own message"}}
GINConv.message = stock_message
assert tk.accelerate(patched).taken == [""]
"""
    run(program, tmp_path)


def test_another_pytorch_asks_for_a_reinstall(tmp_path):
    (tmp_path / "built_for.txt").write_text("2.0.0")
    with pytest.raises(ImportError, match=r"built for PyTorch 2\.0\.0, and this is .* Reinstall"):
        _library.load(tmp_path)
    (tmp_path / "built_for.txt").write_text(torch.__version__)
    with pytest.raises(ImportError, match=r"another build .* Reinstall"):
        _library.load(tmp_path)


def test_the_report_says_why():
    x, index = torch.rand(3), torch.tensor([0, 2, 1])
    half = x.half()
    x.index_add(0, index, x)
    x.index_add(0, index, x, alpha=2)
    x.index_add(0, index[:0], x[:0])
    half.index_add(0, index, half)
    with pytest.raises((IndexError, RuntimeError)):
        x.index_add(0, index + 1, x)
    reasons = {"argument": 1, "empty": 1, "rounding": 1, "refused": 1}
    assert tk.report(reset=True)["index_add"] == tk.Calls(served=1, handed_back=reasons)

    tk.enable()
    tk.disable()
    x.index_add(0, index, x)
    assert tk.report() == {}
