"""Turns results into text: a line for each row, and Markdown for each pair of markers in docs/performance.md."""

import math
import os
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from results import CLEAR_LOSS, Row, Summary, in_section, summaries

WORST_CALLS = 5
# The least geometric mean of the speed-ups in a group of "operators/".
GROUP_TARGETS = {"sum": 1.05, "weighted-sum": 1.05, "masks": 2}


def figure(value: float, unit: str = "") -> str:
    """Three significant digits, and never an exponent."""
    if math.isnan(value):
        return "-"
    decimals = max(0, 2 - int(f"{value:.2e}".partition("e")[2]))
    return f"{value:,.{decimals}f}{unit}"


def times(ratio: float) -> str:
    return "-" if math.isnan(ratio) else f"{ratio:.2f}x"


def duration(seconds: float) -> str:
    return figure(seconds * 1e9, " ns") if seconds < 1e-5 else figure(seconds * 1e3, " ms")


def verdict(row: Row) -> tuple[str, str]:
    """The row's ratio and its target, in the terms of its section."""
    missed = ", missed" if row.limit and not row.meets_limit() and (row.rival() or row.section == "small") else ""
    if row.section == "kinds":
        return times(1 / row.speedup()), f"at most {row.limit:g}x the time{missed}"
    if row.section == "small":
        return times(row.speedup()), f"under {row.limit:g} ns{missed}"
    return times(row.speedup()), f"at least {1 / row.limit:.3g}x{missed}" if row.limit else ""


def line(row: Row) -> str:
    ratio, target = verdict(row)
    rival = f"{duration(row.seconds(row.rival())):>10} {row.rival() or '':22}"
    scratch = f"{row.scratch / 1e6:6.1f} MB"
    return f"{row.name:34}{duration(row.seconds()):>10}{scratch} |{rival}| {ratio:>6}  {target or row.call}"


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def beside_rival(row: Row) -> list[str]:
    rival = row.rival() or "-"
    name = f"`{rival.removeprefix('torch.')}`" if rival.startswith("torch.") else rival
    return [duration(row.seconds()), name, duration(row.seconds(row.rival()))]


def label(row: Row) -> str:
    return f"`{row.name.partition('/')[2]}`"


def workload_table(rows: Sequence[Row]) -> str:
    return table(
        ["Workload", "tk", "Fastest rival", "Its time", "Speed-up", "tk's scratch"],
        ([label(row), *beside_rival(row), times(row.speedup()), f"{row.scratch / 1e6:.1f} MB"] for row in rows),
    )


def target_table(rows: Sequence[Row]) -> str:
    return table(
        ["Call", "tk", "Beside", "Its time", "tk takes" if rows[0].section == "kinds" else "Speed-up", "Target"],
        ([label(row), *beside_rival(row), *verdict(row)] for row in rows),
    )


def group_means(rows: Sequence[Row]) -> list[str]:
    lines = []
    for group, target in GROUP_TARGETS.items():
        if speedups := [row.speedup() for row in rows if row.name.startswith(f"operators/{group}/") and row.rival()]:
            mean = statistics.geometric_mean(speedups)
            missed = ", missed" if mean < target else ""
            lines.append(f"Geometric mean of `{group}`: {times(mean)} (at least {target}x{missed})")
    return lines


def worst_table(rows: Sequence[Row]) -> str:
    return table(
        ["Call", "tk", "Fastest rival", "Its time", "Speed-up"],
        ([row.call, *beside_rival(row), times(row.speedup())] for row in Summary(rows).rows[:WORST_CALLS]),
    )


def over_pytorch(summary: Summary) -> str:
    return times(statistics.geometric_mean(row.speedup("torch.") for row in summary.rows))


def summary_table(rows: Sequence[Row]) -> str:
    def cells(summary: Summary) -> list[str]:
        outcomes = [str(summary.count(outcome)) for outcome in ("win", "tie", "loss")] + [str(summary.clear_losses())]
        worst = times(summary.speedups[0])
        return [f"**{times(summary.mean)}**", worst, *outcomes, times(summary.noise), over_pytorch(summary)]

    return table(
        [
            "",
            "Geometric mean",
            "Worst",
            "Wins",
            "Ties",
            "Losses",
            f"Under {CLEAR_LOSS}x",
            "Noise",
            "Over PyTorch alone",
        ],
        ([title, *cells(summary)] for title, summary in summaries(rows).items()),
    )


def headlines(rows: Sequence[Row]) -> list[str]:
    """The figures that the README quotes, and how many targets hold."""
    lines = []
    for title, summary in summaries(rows).items():
        losses, calls = summary.count("loss"), len(summary.rows)
        lines.append(
            f"{title}: {times(summary.mean)} the fastest rival as a geometric mean ({over_pytorch(summary)} PyTorch); "
            f"{losses} of {calls} ({losses / calls:.0%}) lose by more than the noise of {times(summary.noise)}; "
            f"{summary.clear_losses()} are under {CLEAR_LOSS}x; "
            f"the worst is {times(summary.speedups[0])}, on {summary.rows[0].name}"
        )
    if targets := [row.meets_limit() for row in rows if row.limit and row.rival()]:
        lines.append(f"Targets met: {sum(targets)} of {len(targets)}")
    return lines + group_means(rows)


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def setting(context: dict[str, str]) -> str:
    """`context` is what the binary reports of itself."""
    caches = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
    sizes = {f"L{(c / 'level').read_text().strip()}": (c / "size").read_text().strip() for c in reversed(caches)}
    huge_pages = re.findall(r"\[(\w+)]", Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text())[0]
    facts = {
        "CPU": f"{hardware()} ({', '.join(f'{level} {size}' for level, size in sorted(sizes.items()))})",
        "System": f"{os.uname().sysname} {os.uname().machine}, transparent huge pages: {huge_pages}",
        "tk": f"{context['tk']}, {context['isa']} kernels",
        "PyTorch": context["pytorch"],
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items())


def pieces(rows: Sequence[Row]) -> dict[str, str]:
    """The Markdown for each marker, from a run of all the sections."""
    return {
        "summary": summary_table(rows),
        "worst": worst_table(in_section(rows, "random")),
        **{section: workload_table(in_section(rows, section)) for section in ("chosen", "others")},
        **{section: target_table(in_section(rows, section)) for section in ("operators", "kinds", "small")},
        "groups": "\n".join(f"- {mean}" for mean in group_means(rows)),
    }


def rewrite(page: str, markdown: dict[str, str]) -> str:
    """Puts each piece between `<!-- bench:NAME -->` and the next `<!-- /bench -->`."""
    for marker, text in markdown.items():
        opening, closing = f"<!-- bench:{marker} -->", "<!-- /bench -->"
        before, _, rest = page.partition(opening)
        if closing not in rest:
            raise ValueError(f"the page lacks {opening} and its {closing}")
        page = f"{before}{opening}\n{text}\n{rest[rest.index(closing) :]}"
    return page
