"""Draws tk's speed-up over PyTorch as an SVG bar chart."""

import math
import statistics
from collections.abc import Sequence
from html import escape

from race import Row
from tables import outcome, speedups

# The chart brings its own background, so it reads the same on a light and on a dark page.
PAPER, INK, MUTED, GRID = "#ffffff", "#1f2328", "#59636e", "#d8dee4"
BAR_COLOURS = {"win": "#0969da", "tie": "#8c959f", "loss": "#d1580a"}

MARGIN, HEADER, PANEL_HEADER, ROW, FOOTER = 20, 66, 28, 19, 36
LABELS, PLOT, VALUES = 185, 225, 50
PANEL = LABELS + PLOT + VALUES


def text(x: float, y: float, words: str, attributes: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {attributes}>{escape(words)}</text>'


def panel(title: str, rows: Sequence[Row], lowest: int, highest: int) -> list[str]:
    """Bars that start at 1x, on a logarithmic axis from 2**lowest to 2**highest."""

    def x_of(speedup: float) -> float:
        return LABELS + PLOT * (math.log2(speedup) - lowest) / (highest - lowest)

    bottom = PANEL_HEADER + ROW * len(rows)
    mean = statistics.geometric_mean(speedups(rows))
    shapes = [text(0, 14, f"{title}: geometric mean {mean:.1f}x", 'font-weight="bold" font-size="13"')]
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        shapes.append(f'<path d="M{x_of(tick):.1f} {PANEL_HEADER}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>')
        shapes.append(text(x_of(tick), bottom + 15, f"{tick:g}x", 'text-anchor="middle" font-size="11"', MUTED))
    ranked = sorted(zip(speedups(rows), (row.name for row in rows), strict=True), reverse=True)
    for i, (speedup, name) in enumerate(ranked):
        y = PANEL_HEADER + ROW * i
        left, right = sorted((x_of(1), x_of(speedup)))
        result = outcome(speedup)
        shapes += [
            text(LABELS - 8, y + 14, name, 'text-anchor="end"'),
            f'<rect x="{left:.1f}" y="{y + 3}" width="{right - left:.1f}" height="13" fill="{BAR_COLOURS[result]}"/>',
            text(right + 5, y + 14, f"{speedup:.1f}x" if result == "win" else f"{speedup:.2f}x, {result}"),
        ]
    return shapes


def draw(panels: dict[str, list[Row]], subtitle: str) -> str:
    """`panels` maps a title to rows that each have a speed-up."""
    powers = [math.log2(speedup) for rows in panels.values() for speedup in speedups(rows)]
    lowest, highest = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    width = 2 * (MARGIN + PANEL)
    height = HEADER + PANEL_HEADER + ROW * max(map(len, panels.values())) + FOOTER
    title = "tk's speed-up over PyTorch's fastest way to do the same call"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
        f"<title>{escape(title)}</title>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8" fill="{PAPER}" stroke="{GRID}"/>',
        text(MARGIN, 30, title, 'font-size="17" font-weight="bold"'),
        text(MARGIN, 50, f"{subtitle}. Logarithmic axis.", colour=MUTED),
    ]
    for i, (name, rows) in enumerate(panels.items()):
        lines += [
            f'<g transform="translate({MARGIN + PANEL * i} {HEADER})">',
            *panel(name, rows, lowest, highest),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>", ""])
