"""What a benchmark binary reports of each comparison, and the statistics of a section."""

import json
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

TK, TK_AGAIN, TK_PREPARED = "tk", "tk again", "tk prepared"
# What can be timed and published alone. Each is the sections whose names start so.
GROUPS = ("random", "plans", "chosen", "others", "operators", "kinds", "convert", "small")
# Calls under this speed-up are counted too, since a noisy run would pass them off as ties.
CLEAR_LOSS = 0.8
# The sections that are summed up in one figure, with their titles.
HEADLINES = {
    "random": "Random calls",
    "random-one-thread": "Random calls, one thread",
    "plans": "Random calls on plans",
    "chosen": "Chosen workloads",
}
# A benchmark's name: the comparison, then its operator, dtype and shape, the way, and what Google Benchmark appends.
NAME = re.compile(r"(?P<row>.+)/[^/]+/[^/]+/[0-9x]+/(?P<way>[^/]+)/min_time:[^/]+/real_time")
SECONDS = {"ns": 1e-9, "us": 1e-6}


@dataclass
class Row:
    name: str
    call: str
    scratch: float = 0
    turns: dict[str, list[float]] = field(default_factory=dict)

    @property
    def section(self) -> str:
        return self.name.partition("/")[0]

    def seconds(self, way: str = TK) -> float:
        return statistics.median(self.turns[way]) if way in self.turns else math.nan

    def rival(self, prefix: str = "") -> str:
        """The fastest of the other ways whose name starts with `prefix`, or a dash."""
        ways = [way for way in self.turns if way not in (TK, TK_AGAIN, TK_PREPARED) and way.startswith(prefix)]
        return min(ways, key=self.seconds, default="-")

    def speedup(self, prefix: str = "") -> float:
        """NaN if no rival ran."""
        return self.seconds(self.rival(prefix)) / self.seconds()


def read(file: Path) -> tuple[list[Row], dict[str, str]]:
    """The comparisons in which tk ran, and the context, from Google Benchmark's JSON of a run in turns."""
    report = json.loads(file.read_text())
    rows: dict[str, Row] = {}
    for run in report["benchmarks"]:
        if name := NAME.fullmatch(run["name"]):
            row = rows.setdefault(name["row"], Row(name["row"], run["label"]))
            row.turns.setdefault(name["way"], []).append(run["real_time"] * SECONDS[run["time_unit"]])
            if name["way"] == TK:
                row.scratch = run.get("scratch", 0)
    return [row for row in rows.values() if TK in row.turns], report["context"]


class Summary:
    """The speed-ups of some rows, judged against the noise of the same rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = sorted(rows, key=Row.speedup)
        self.speedups = [row.speedup() for row in self.rows]
        self.mean = statistics.geometric_mean(self.speedups)
        # The factor within which 95% of the pairs of identical runs agree.
        gaps = sorted(abs(math.log(row.seconds() / row.seconds(TK_AGAIN))) for row in rows)
        self.noise = math.exp(gaps[math.ceil(0.95 * len(gaps)) - 1])

    def outcome(self, speedup: float) -> str:
        return "win" if speedup > self.noise else "loss" if speedup < 1 / self.noise else "tie"

    def count(self, outcome: str) -> int:
        return sum(self.outcome(speedup) == outcome for speedup in self.speedups)

    def clear_losses(self) -> int:
        return sum(speedup < CLEAR_LOSS for speedup in self.speedups)


def in_section(rows: Sequence[Row], section: str) -> list[Row]:
    return [row for row in rows if row.section == section]


def summaries(rows: Sequence[Row]) -> dict[str, Summary]:
    """By title, for the headline sections in which rivals ran."""
    raced = [row for row in rows if not math.isnan(row.speedup())]
    return {title: Summary(found) for section, title in HEADLINES.items() if (found := in_section(raced, section))}
