"""What a benchmark binary reports of each comparison, and the statistics of a section."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

TK, TK_AGAIN = "tk", "tk again"
# Calls under this speed-up are counted too, since a noisy run would pass them off as ties.
CLEAR_LOSS = 0.8
# The sections that are summed up in one figure, with their titles.
HEADLINES = {
    "random": "Random calls",
    "random-one-thread": "Random calls, one thread",
    "chosen": "Chosen workloads",
}


@dataclass
class Row:
    name: str
    call: str
    limit: float
    scratch: int
    turns: dict[str, list[float]]

    @property
    def section(self) -> str:
        return self.name.partition("/")[0]

    def seconds(self, way: str | None = TK) -> float:
        return statistics.median(self.turns[way]) if way else math.nan

    def rival(self, prefix: str = "") -> str | None:
        """The fastest of the other ways whose name starts with `prefix`."""
        ways = [way for way in self.turns if way not in (TK, TK_AGAIN) and way.startswith(prefix)]
        return min(ways, key=self.seconds, default=None)

    def speedup(self, prefix: str = "") -> float:
        """NaN if no rival ran."""
        return self.seconds(self.rival(prefix)) / self.seconds()

    def meets_limit(self) -> bool:
        return (self.seconds() * 1e9 if self.section == "small" else 1 / self.speedup()) <= self.limit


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
    """By title, for the headline sections that ran."""
    return {title: Summary(found) for section, title in HEADLINES.items() if (found := in_section(rows, section))}
