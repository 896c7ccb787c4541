"""Draws every speed-up of the headline sections, sorted, as an SVG bar chart."""

import math
from fractions import Fraction
from html import escape

from results import Summary

# The chart brings its own background, so it reads the same on a light and on a dark page.
PAPER, INK, MUTED, GRID = "#ffffff", "#1f2328", "#59636e", "#d8dee4"
COLOURS = {"win": "#0969da", "tie": "#8c959f", "loss": "#d1580a"}

MARGIN, HEADER, AXIS, PANEL, GAP, PLOT, FOOTER = 20, 112, 44, 264, 20, 280, 40


def text(x: float, y: float, words: str, attributes: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {attributes}>{escape(words)}</text>'


def draw(panels: dict[str, Summary], subtitle: str) -> str:
    """A panel for each summary, with bars that start at 1x on one logarithmic axis."""
    powers = [math.log2(speedup) for summary in panels.values() for speedup in summary.speedups]
    lowest, highest = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    width, height = 2 * MARGIN + AXIS + (PANEL + GAP) * len(panels) - GAP, HEADER + PLOT + FOOTER

    def y_of(speedup: float) -> float:
        return HEADER + PLOT * (highest - math.log2(speedup)) / (highest - lowest)

    title = "tk's speed-up over the faster of PyTorch and a plain loop"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
        f"<title>{escape(title)}</title>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8" fill="{PAPER}" stroke="{GRID}"/>',
        text(MARGIN, 30, title, 'font-size="17" font-weight="bold"'),
        text(MARGIN, 50, f"One bar for each call, sorted. {subtitle}.", colour=MUTED),
    ]
    ticks = [2.0**power for power in range(lowest, highest + 1)]
    shapes += [
        text(MARGIN + AXIS - 6, y_of(tick) + 4, f"{Fraction(tick)}x", 'text-anchor="end"', MUTED) for tick in ticks
    ]

    for column, (name, summary) in enumerate(panels.items()):
        left, step = MARGIN + AXIS + (PANEL + GAP) * column, PANEL / len(summary.speedups)
        figures = f"geometric mean {summary.mean:.2f}x, worst {summary.speedups[0]:.2f}x"
        shapes += [text(left, HEADER - 28, name, 'font-weight="bold" font-size="13"'), text(left, HEADER - 12, figures)]
        shapes += [f'<path d="M{left} {y_of(tick):.1f}h{PANEL}" stroke="{GRID}"/>' for tick in ticks]
        bar = step - 1 if step > 4 else step
        for place, (outcome, colour) in enumerate(reversed(COLOURS.items())):
            bars = "".join(
                f"M{left + i * step:.2f} {y_of(1):.1f}V{y_of(speedup):.1f}h{bar:.2f}V{y_of(1):.1f}z"
                for i, speedup in enumerate(summary.speedups)
                if summary.outcome(speedup) == outcome
            )
            key = f"M{left + 88 * place} {HEADER + PLOT + 13}h10v10h-10z"
            shapes.append(f'<path d="{bars}{key}" fill="{colour}"/>')
            shapes.append(text(left + 88 * place + 14, HEADER + PLOT + 22, f"{outcome}: {summary.count(outcome)}"))
        shapes.append(f'<path d="M{left} {y_of(1):.1f}h{PANEL}" stroke="{INK}"/>')
    return "\n".join([*shapes, "</svg>", ""])
