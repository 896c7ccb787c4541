"""Runs the benchmark binaries in turns, and gathers each contender's median time."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SECONDS_PER_UNIT = {"ns": 1e-9, "ms": 1e-3}
# A way of PyTorch's that is this much slower than its best sits out the remaining turns.
HOPELESS = 1.5
# PyTorch's ways on a CSR matrix are compared among themselves, since they start from a prepared matrix.
CSR = "pytorch:csr."


@dataclass
class Row:
    """One workload's results, by contender. PyTorch's ways are named "pytorch:<way>"."""

    name: str
    operator: str
    updates: float = 0
    turns: dict[str, list[float]] = field(default_factory=dict)
    scratch: dict[str, float] = field(default_factory=dict)

    def seconds(self, contender: str | None) -> float | None:
        return statistics.median(self.turns[contender]) if contender in self.turns else None

    def fastest_pytorch(self, *, csr: bool = False) -> str | None:
        ways = [way for way in self.turns if way.startswith("pytorch:") and way.startswith(CSR) == csr]
        return min(ways, key=lambda way: statistics.median(self.turns[way]), default=None)

    def ratio(self, contender: str | None, to: str = "tk") -> float | None:
        """How many times as long as `to` the contender takes."""
        slower, faster = self.seconds(contender), self.seconds(to)
        return slower / faster if slower and faster else None

    def speedup(self) -> float | None:
        return self.ratio(self.fastest_pytorch())

    def is_hopeless(self, contender: str) -> bool:
        if not contender.startswith("pytorch:"):
            return False
        best = self.fastest_pytorch(csr=contender.startswith(CSR))
        return best is not None and (self.ratio(contender, best) or 1) > HOPELESS


class Server:
    """A benchmark binary that keeps a workload's data between its turns."""

    def __init__(self, binary: Path, prefix: str = "") -> None:
        self.prefix = prefix
        self.context: dict[str, Any] = {}
        names = subprocess.run([binary, "--benchmark_list_tests=true"], check=True, stdout=subprocess.PIPE, text=True)
        self.entries = [parse_name(name) for name in names.stdout.splitlines()]
        # What a contender allocates for itself gets huge pages, as its arguments do. PyTorch's threads get a core each,
        # since two that spin on the same core would slow it many times over.
        environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", "OMP_PROC_BIND": "true"}
        self.process = subprocess.Popen(
            [binary, "--serve"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def take_turn(self, row: Row) -> None:
        contenders = [c for name, _, c in self.entries if name == row.name and not row.is_hopeless(self.prefix + c)]
        report = self._ask(f"^{row.name} {row.operator} ({'|'.join(contenders)})/")
        self.context = report["context"]
        for run in report["benchmarks"]:
            contender = self.prefix + parse_name(run["name"])[2]
            row.turns.setdefault(contender, []).append(run["real_time"] * SECONDS_PER_UNIT[run["time_unit"]])
            row.updates = run["updates"]
            if "scratch_bytes" in run:
                row.scratch[contender] = run["scratch_bytes"]

    def _ask(self, benchmark_filter: str) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(benchmark_filter, file=self.process.stdin, flush=True)
        text = ""
        for line in self.process.stdout:
            text += line
            if line == "}\n":
                # An idle thread pool spins for a while, which would take cores from the other process's turn.
                self.process.send_signal(signal.SIGSTOP)
                return dict(json.loads(text))
        sys.exit(f"error: a benchmark binary ended with status {self.process.wait()} on {benchmark_filter}")


def parse_name(name: str) -> tuple[str, str, str]:
    """The workload, operator and contender of "graph/sum-128 scatter_reduce tk/real_time"."""
    workload, operator, rest = name.split()
    return workload, operator, rest.partition("/")[0]


def race(servers: list[Server], pattern: re.Pattern[str], turns: int) -> Iterable[Row]:
    """Times the workloads whose "<name> <operator>" matches the pattern."""
    for name, operator in dict.fromkeys(entry[:2] for entry in servers[0].entries):
        if pattern.search(f"{name} {operator}"):
            row = Row(name, operator)
            for _ in range(turns):
                for server in servers:
                    server.take_turn(row)
            yield row
