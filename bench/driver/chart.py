"""Draws tk's speed-up over PyTorch as an SVG bar chart."""

import math
import statistics
from collections.abc import Sequence
from html import escape

from race import Row
from tables import outcome, section_of

# The chart brings its own background, so it reads the same on a light and on a dark page.
PAPER, INK, MUTED, GRID = "#ffffff", "#1f2328", "#59636e", "#d8dee4"
BAR_COLOURS = {"win": "#0969da", "tie": "#8c959f", "loss": "#d1580a"}

MARGIN, HEADER, PANEL_HEADER, ROW, FOOTER = 20, 66, 28, 19, 36
LABELS, PLOT, VALUES = 185, 225, 50
PANEL = LABELS + PLOT + VALUES

Bars = dict[str, float]


def text(x: float, y: float, words: str, attributes: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {attributes}>{escape(words)}</text>'


def panel(title: str, bars: Bars, lowest: int, highest: int) -> list[str]:
    """Bars that start at 1x, on a logarithmic axis from 2**lowest to 2**highest."""

    def x_of(speedup: float) -> float:
        return LABELS + PLOT * (math.log2(speedup) - lowest) / (highest - lowest)

    bottom = PANEL_HEADER + ROW * len(bars)
    mean = statistics.geometric_mean(bars.values())
    shapes = [text(0, 14, f"{title}: geometric mean {mean:.1f}x", 'font-weight="bold" font-size="13"')]
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        shapes.append(f'<path d="M{x_of(tick):.1f} {PANEL_HEADER}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>')
        shapes.append(text(x_of(tick), bottom + 15, f"{tick:g}x", 'text-anchor="middle" font-size="11"', MUTED))
    for i, (name, speedup) in enumerate(sorted(bars.items(), key=lambda bar: -bar[1])):
        y = PANEL_HEADER + ROW * i
        left, right = sorted((x_of(1), x_of(speedup)))
        result = outcome(speedup)
        shapes += [
            text(LABELS - 8, y + 14, name, 'text-anchor="end"'),
            f'<rect x="{left:.1f}" y="{y + 3}" width="{right - left:.1f}" height="13" fill="{BAR_COLOURS[result]}"/>',
            text(right + 5, y + 14, f"{speedup:.1f}x" if result == "win" else f"{speedup:.2f}x, {result}"),
        ]
    return shapes


def panels_of(rows: Sequence[Row]) -> dict[str, Bars]:
    """Each panel's title and speed-ups, for the panels that these rows have something for."""

    def bars(section: str, *, csr: bool = False) -> Bars:
        ratios = {row.name: row.ratio(row.fastest_pytorch(csr=csr)) for row in rows if section_of(row) == section}
        return {name: ratio for name, ratio in ratios.items() if ratio}

    panels = {
        "Fill and scatter": bars("core"),
        "The other operators": bars("family"),
        "If PyTorch is given a CSR matrix": bars("family", csr=True),
    }
    return {title: speedups for title, speedups in panels.items() if speedups}


def draw(panels: dict[str, Bars], subtitle: str) -> str:
    """The first panel goes on the left, and the others down the right."""
    powers = [math.log2(speedup) for bars in panels.values() for speedup in bars.values()]
    lowest, highest = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    shapes, bottoms = [], [HEADER, HEADER]
    for i, (name, bars) in enumerate(panels.items()):
        column = min(i, 1)
        place = f'<g transform="translate({MARGIN + PANEL * column} {bottoms[column]})">'
        shapes += [place, *panel(name, bars, lowest, highest), "</g>"]
        bottoms[column] += PANEL_HEADER + ROW * len(bars) + FOOTER

    width, height = 2 * (MARGIN + PANEL), max(bottoms)
    title = "tk's speed-up over PyTorch's fastest way to do the same call"
    frame = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
        f"<title>{escape(title)}</title>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8" fill="{PAPER}" stroke="{GRID}"/>',
        text(MARGIN, 30, title, 'font-size="17" font-weight="bold"'),
        text(MARGIN, 50, f"{subtitle}. Logarithmic axis.", colour=MUTED),
    ]
    return "\n".join([*frame, *shapes, "</svg>", ""])
