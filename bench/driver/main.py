"""Times tk, its baselines and PyTorch in turns, and writes Markdown tables and an SVG chart.

Every run leaves them in build/bench. A run of all the workloads beside PyTorch also updates docs/performance.md and
docs/performance.svg.
"""

import argparse
import re
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import chart
import tables
from race import Row, Server, race

ROOT = Path(__file__).resolve().parents[2]
BUILD, DOCS = ROOT / "build/bench", ROOT / "docs"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("filter", nargs="?", default="", help='a regular expression, sought in "<workload> <operator>"')
    parser.add_argument("--turns", type=int, default=3, help="how often each contender is timed (default: 3)")
    parser.add_argument("--no-pytorch", action="store_true", help="time tk and its baselines alone")
    parser.add_argument("--no-build", action="store_true", help="run the binaries as bench/build left them")
    arguments = parser.parse_args()
    if arguments.turns < 1:
        parser.error("--turns must be at least 1")
    try:
        arguments.pattern = re.compile(arguments.filter)
    except re.error as error:
        parser.error(f"the filter is not a regular expression: {error}")
    return arguments


def measure(arguments: argparse.Namespace) -> tuple[list[Row], dict[str, Any]]:
    """The results, and what the binaries report of themselves and of the machine."""
    prefixes = {"tk_bench": ""} if arguments.no_pytorch else {"tk_bench": "", "tk_bench_pytorch": "pytorch:"}
    with ExitStack() as stack:
        servers = []
        for name, prefix in prefixes.items():
            binary = BUILD / "bench" / name
            if not binary.exists():
                sys.exit(f"error: {binary} is not built; run without --no-build")
            servers.append(stack.enter_context(closing(Server(binary, prefix))))
        rows = []
        for row in race(servers, arguments.pattern, arguments.turns):
            milliseconds = tables.figure(row.seconds("tk"), 1e3)
            print(f"{row.name:28}{milliseconds:>10} ms  {tables.verdict(row.speedup())}", file=sys.stderr)
            rows.append(row)
        return rows, {key: value for server in servers for key, value in server.context.items()}


def save(path: Path, content: str) -> None:
    path.write_text(content)
    print(f"Wrote {path.relative_to(ROOT)}", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    build = [str(ROOT / "bench/build"), *(["--no-pytorch"] if arguments.no_pytorch else [])]
    if not arguments.no_build and subprocess.run(build, check=False).returncode != 0:
        sys.exit("error: the build failed")
    rows, context = measure(arguments)
    if not rows:
        sys.exit(f"error: no workload matches {arguments.filter}")

    markdown = {"setting": tables.setting(context, arguments.turns)} | tables.pieces(rows)
    report = "".join(f"## {marker}\n\n{text}\n\n" for marker, text in markdown.items())
    print(report, end="")
    save(BUILD / "performance.md", report)

    panels = chart.panels_of(rows)
    if not panels:
        return
    svg = chart.draw(panels, f"{tables.hardware(context)}, PyTorch {context['pytorch']}")
    save(BUILD / "performance.svg", svg)
    if not arguments.filter:
        page = DOCS / "performance.md"
        save(page, tables.rewrite(page.read_text(), markdown))
        save(DOCS / "performance.svg", svg)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("interrupted")
