"""Turns results into text: a line for each row, and Markdown for each pair of markers in docs/performance.md."""

import math
import os
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from results import CLEAR_LOSS, HEADLINES, TK, TK_PREPARED, Row, Summary, in_section, summaries

WORST_CALLS = 5
# The families of "operators/" that get a geometric mean.
FAMILIES = ("sum", "weighted-sum", "masks")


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


def line(row: Row) -> str:
    rival = f"{duration(row.seconds(row.rival())):>10} {row.rival():26}"
    scratch = f"{row.scratch / 1e6:6.1f} MB"
    return f"{row.name:34}{duration(row.seconds()):>10}{scratch} |{rival}| {times(row.speedup()):>6}  {row.call}"


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def timed(row: Row, way: str) -> list[str]:
    return [f"`{way.removeprefix('torch.')}`" if way.startswith("torch.") else way, duration(row.seconds(way))]


def beside_rival(row: Row) -> list[str]:
    return [duration(row.seconds()), *timed(row, row.rival())]


def label(row: Row) -> str:
    return f"`{row.name.partition('/')[2]}`"


def workload_table(rows: Sequence[Row]) -> str:
    return table(
        ["Workload", "tk", "Fastest rival", "Its time", "Speed-up", "tk's scratch"],
        ([label(row), *beside_rival(row), times(row.speedup()), f"{row.scratch / 1e6:.1f} MB"] for row in rows),
    )


def ratio_table(rows: Sequence[Row], heading: str, ratio: Callable[[Row], float]) -> str:
    return table(
        ["Call", "tk", "Beside", "Its time", heading],
        ([label(row), *beside_rival(row), times(ratio(row))] for row in rows),
    )


def small_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        own = [duration(row.seconds(way)) for way in (TK, TK_PREPARED, "loop")]
        return [label(row), *own, *timed(row, row.rival("torch.")), times(row.speedup("torch."))]

    return table(["Call", "tk", "Prepared", "Plain loop", "PyTorch", "Its time", "tk over PyTorch"], map(cells, rows))


def convert_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        wide = [duration(row.seconds("in float32")), times(1 / row.speedup("in float32"))]
        return [
            label(row),
            duration(row.seconds()),
            *wide,
            *timed(row, row.rival("torch.")),
            times(row.speedup("torch.")),
        ]

    return table(["Call", "tk", "In float32", "tk takes", "PyTorch", "Its time", "Speed-up"], map(cells, rows))


def speedups(rows: Iterable[Row], prefix: str = "") -> list[float]:
    """Of the rows that have a rival whose name starts with `prefix`."""
    return [speedup for row in rows if not math.isnan(speedup := row.speedup(prefix))]


def typical(ratios: Sequence[float]) -> str:
    return times(statistics.geometric_mean(ratios) if ratios else math.nan)


def family_means(rows: Sequence[Row]) -> list[str]:
    means = {name: speedups(row for row in rows if row.name.startswith(f"operators/{name}/")) for name in FAMILIES}
    return [f"Geometric mean of `{name}`: {typical(ratios)}" for name, ratios in means.items() if ratios]


def plan_table(rows: Sequence[Row]) -> str:
    def cells(kind: str) -> list[str]:
        own = [row for row in rows if row.name.startswith(f"plans/{kind}/")]
        apart = [typical(speedups(own, prefix)) for prefix in ("CSR loop", "torch.embedding_bag")]
        return [f"`{kind}`", typical(speedups(own)), times(min(speedups(own))), *apart]

    kinds = dict.fromkeys(row.name.split("/")[1] for row in rows)
    return table(["Kind", "Geometric mean", "Worst", "Over the CSR loop", "Over `embedding_bag`"], map(cells, kinds))


def worst_table(rows: Sequence[Row]) -> str:
    return table(
        ["Call", "tk", "Fastest rival", "Its time", "Speed-up"],
        ([row.call, *beside_rival(row), times(row.speedup())] for row in Summary(rows).rows[:WORST_CALLS]),
    )


def over_pytorch(summary: Summary) -> str:
    return typical(speedups(summary.rows, "torch."))


def summary_table(rows: Sequence[Row], page: str) -> str:
    """A section that has not run keeps the line that it has on the page."""

    def cells(summary: Summary) -> list[str]:
        outcomes = [str(summary.count(outcome)) for outcome in ("win", "tie", "loss")] + [str(summary.clear_losses())]
        worst = times(summary.speedups[0])
        return [f"**{times(summary.mean)}**", worst, *outcomes, times(summary.noise), over_pytorch(summary)]

    lines = {title: rest.split(" | ") for title, rest in re.findall(r"(?m)^\| (.+?) \| (.+) \|$", page)}
    lines |= {title: cells(summary) for title, summary in summaries(rows).items()}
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
        ([title, *lines[title]] for title in HEADLINES.values() if title in lines),
    )


def headlines(rows: Sequence[Row]) -> list[str]:
    """The figures that the README quotes."""
    lines = []
    for title, summary in summaries(rows).items():
        losses, calls = summary.count("loss"), len(summary.rows)
        lines.append(
            f"{title}: {times(summary.mean)} the fastest rival as a geometric mean ({over_pytorch(summary)} PyTorch); "
            f"{losses} of {calls} ({losses / calls:.0%}) lose by more than the noise of {times(summary.noise)}; "
            f"{summary.clear_losses()} are under {CLEAR_LOSS}x; "
            f"the worst is {times(summary.speedups[0])}, on {summary.rows[0].name}"
        )
    return lines + family_means(rows)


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
        "Seed of the random calls": context["seed"],
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items())


def pieces(group: str, rows: Sequence[Row]) -> dict[str, str]:
    """The Markdown for each marker of a group."""
    match group:
        case "random":
            return {"worst": worst_table(in_section(rows, "random"))}
        case "plans":
            return {"plans": plan_table(rows), "worst-plans": worst_table(rows)}
        case "operators":
            means = "\n".join(f"- {mean}" for mean in family_means(rows))
            return {"operators": ratio_table(rows, "Speed-up", Row.speedup), "groups": means}
        case "kinds":
            return {"kinds": ratio_table(rows, "tk takes", lambda row: 1 / row.speedup())}
        case "convert":
            return {"convert": convert_table(rows)}
        case "small":
            return {"small": small_table(rows)}
    return {group: workload_table(rows)}


def rewrite(page: str, group: str, rows: Sequence[Row], context: dict[str, str]) -> str:
    """Puts each of the group's pieces between `<!-- bench:NAME -->` and the next `<!-- /bench -->`."""
    markdown = {"setting": setting(context), "summary": summary_table(rows, page)} | pieces(group, rows)
    for marker, text in markdown.items():
        opening, closing = f"<!-- bench:{marker} -->", "<!-- /bench -->"
        before, _, rest = page.partition(opening)
        if closing not in rest:
            raise ValueError(f"the page lacks {opening} and its {closing}")
        page = f"{before}{opening}\n{text}\n{rest[rest.index(closing) :]}"
    return page
