"""Turns results into Markdown, one piece for each pair of markers in docs/performance.md."""

import os
import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from race import Row

# A speed-up within this factor of 1 is a tie.
TIE = 1.1
CORE_OPERATORS = ("fill", "index_fill", "scatter", "scatter_reduce")
SWEEPS = ("size", "width", "small")
NONE = "-"

Column = tuple[str, Callable[[Row], str]]


def section_of(row: Row) -> str:
    group = row.name.partition("/")[0]
    return group if group in SWEEPS else "core" if row.operator in CORE_OPERATORS else "family"


def outcome(speedup: float) -> str:
    return "win" if speedup > TIE else "loss" if speedup < 1 / TIE else "tie"


def speedups(rows: Sequence[Row]) -> list[float]:
    return [speedup for row in rows if (speedup := row.speedup())]


def figure(value: float | None, scale: float = 1) -> str:
    """Three significant digits, and never an exponent."""
    if value is None:
        return NONE
    value *= scale
    decimals = max(0, 2 - int(f"{value:.2e}".partition("e")[2])) if value else 0
    return f"{value:,.{decimals}f}"


def verdict(speedup: float | None) -> str:
    if speedup is None:
        return NONE
    return f"{speedup:.2f}x" + {"win": "", "tie": " (tie)", "loss": " (**loss**)"}[outcome(speedup)]


def way(contender: str | None) -> str:
    return " + ".join(f"`{step}`" for step in contender.removeprefix("pytorch:").split(",")) if contender else NONE


def table(rows: Sequence[Row], columns: Sequence[Column]) -> str:
    """Leaves out the columns that no row has a figure for."""
    filled = [(title, cells) for title, cell in columns if set(cells := [cell(row) for row in rows]) - {NONE}]
    lines = [
        ["Workload", *(title for title, _ in filled)],
        ["---", *("---" if any("`" in cell for cell in cells) else "---:" for _, cells in filled)],
        *([f"`{row.name}`", *(cells[i] for _, cells in filled)] for i, row in enumerate(rows)),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def time_of(title: str, contender: str, scale: float = 1e3) -> Column:
    return title, lambda row: figure(row.seconds(contender), scale)


def pytorch_columns(title: str = "PyTorch", scale: float = 1e3, *, csr: bool = False) -> list[Column]:
    return [
        (title, lambda row: figure(row.seconds(row.fastest_pytorch(csr=csr)), scale)),
        ("Its fastest way", lambda row: way(row.fastest_pytorch(csr=csr))),
        ("Speed-up", lambda row: verdict(row.ratio(row.fastest_pytorch(csr=csr)))),
    ]


def summary(rows: Sequence[Row]) -> str:
    ratios = speedups(rows)
    outcomes = [outcome(ratio) for ratio in ratios]
    return (
        f"Geometric mean of the {len(ratios)} speed-ups: **{statistics.geometric_mean(ratios):.2f}x**. "
        f"Wins: {outcomes.count('win')}; ties: {outcomes.count('tie')}; losses: {outcomes.count('loss')}."
    )


def workload_table(rows: Sequence[Row]) -> str:
    columns = [
        time_of("tk, ms", "tk"),
        *pytorch_columns(),
        time_of("Trusted", "trusted"),
        time_of("Plain loop", "loop"),
        time_of("Eigen", "eigen"),
        time_of("Floor", "floor"),
        ("Scratch, MB", lambda row: f"{row.scratch['tk'] / 1e6:.1f}"),
    ]
    return table(rows, columns) + (f"\n\n{summary(rows)}" if speedups(rows) else "")


def checking_cost(rows: Sequence[Row]) -> str:
    costs = {row.name: ratio for row in rows if (ratio := row.ratio("tk", to="trusted"))}
    worst = max(costs, key=costs.__getitem__)
    return (
        f"With its indices checked a call takes {statistics.geometric_mean(costs.values()):.2f}x the time of "
        f"`trusted` (geometric mean of {len(costs)} workloads), and at most {costs[worst]:.2f}x, on `{worst}`."
    )


def sweep_table(rows: Sequence[Row]) -> str:
    def per_update(title: str, contender: Callable[[Row], str | None]) -> Column:
        return title, lambda row: figure(row.seconds(contender(row)), 1e9 / row.updates)

    return table(
        rows,
        [
            ("Updates", lambda row: f"{row.updates:,.0f}"),
            per_update("tk, ns per update", lambda _: "tk"),
            per_update("PyTorch", Row.fastest_pytorch),
            ("Speed-up", lambda row: verdict(row.speedup())),
            per_update("Plain loop", lambda _: "loop"),
            per_update("Floor", lambda _: "floor"),
            ("Scratch, bytes per update", lambda row: f"{row.scratch['tk'] / row.updates:.2f}"),
        ],
    )


def thread_table(rows: Sequence[Row]) -> str:
    def gain(contender: str) -> Column:
        kind, _, threads = contender.partition("-")
        title = f"{threads} threads, {'modelled' if kind == 'modelled' else 'measured'}"
        return title, lambda row: f"{row.ratio('threads-1', to=contender):.1f}x"

    more = [name for name in rows[0].turns if name.startswith(("threads-", "modelled-")) and name != "threads-1"]
    return table(rows, [time_of("1 thread, ms", "threads-1"), *map(gain, more)])


def small_table(rows: Sequence[Row]) -> str:
    columns = [
        time_of("tk, ns", "tk", 1e9),
        *pytorch_columns(scale=1e9),
        time_of("Trusted", "trusted", 1e9),
        time_of("Plain loop", "loop", 1e9),
        time_of("Eigen", "eigen", 1e9),
        ("Scratch, bytes", lambda row: f"{row.scratch['tk']:.0f}"),
    ]
    return table(rows, columns)


def csr_table(rows: Sequence[Row]) -> str:
    return table(rows, [time_of("tk, ms", "tk"), *pytorch_columns("PyTorch on CSR", csr=True)])


def hardware(context: dict[str, Any]) -> str:
    """`context` is what the binaries report of themselves and of the machine."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    caches = ", ".join(
        f"L{c['level']} {c['size'] >> 10:,} KiB" for c in context["caches"] if c["type"] != "Instruction"
    )
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores ({caches})"


def setting(context: dict[str, Any], turns: int) -> str:
    huge_pages = re.findall(r"\[(\w+)]", Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text())[0]
    facts = {
        "CPU": hardware(context),
        "System": f"{os.uname().sysname} {os.uname().machine}, transparent huge pages: {huge_pages}",
        "tk": f"{context['tk']}, {context['tk_isa']} kernels",
        "PyTorch": context.get("pytorch", "not run"),
        "Turns": f"{turns}, of which the tables hold the median",
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items())


def pieces(rows: Sequence[Row]) -> dict[str, str]:
    """The Markdown for each marker that these rows have something for."""

    def section(name: str) -> list[Row]:
        return [row for row in rows if section_of(row) == name]

    writers = {
        "core": (workload_table, section("core")),
        "checking": (checking_cost, [row for row in section("core") if "trusted" in row.turns]),
        "family": (workload_table, section("family")),
        "csr": (csr_table, [row for row in rows if row.fastest_pytorch(csr=True)]),
        "size": (sweep_table, section("size")),
        "width": (sweep_table, section("width")),
        "threads": (thread_table, [row for row in rows if "threads-1" in row.turns]),
        "small": (small_table, section("small")),
    }
    return {marker: write(chosen) for marker, (write, chosen) in writers.items() if chosen}


def rewrite(page: str, markdown: dict[str, str]) -> str:
    """Puts each piece between `<!-- bench:NAME -->` and the next `<!-- /bench -->`."""
    for marker, text in markdown.items():
        opening, closing = f"<!-- bench:{marker} -->", "<!-- /bench -->"
        before, _, rest = page.partition(opening)
        if closing not in rest:
            raise ValueError(f"the page lacks {opening} and its {closing}")
        page = f"{before}{opening}\n{text}\n{rest[rest.index(closing) :]}"
    return page
