"""tk for PyTorch on the CPU. Importing this changes nothing.

`enable` puts PyTorch's own scatters, gathers and subscripts on tk. `aggregate`, `edge_dot` and `edge_softmax` work over
a `Graph` without a tensor of edges x features, and `accelerate` makes a PyTorch Geometric model do so.
`disable` and `restore` are the ways back.
"""

from ._accelerate import Acceleration, accelerate, restore
from ._graph import Graph, aggregate, edge_dot, edge_softmax
from ._library import Calls, disable, enable, report

__all__ = [
    "Acceleration",
    "Calls",
    "Graph",
    "accelerate",
    "aggregate",
    "disable",
    "edge_dot",
    "edge_softmax",
    "enable",
    "report",
    "restore",
]
