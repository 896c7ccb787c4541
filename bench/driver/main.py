"""Times tk beside PyTorch and a plain loop, and prints a line for each call.

A run with no filter and the default settings also rewrites the tables of docs/performance.md, and its chart.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import chart
import tables
from results import Row, summaries

ROOT = Path(__file__).resolve().parents[2]
BUILD, DOCS = ROOT / "build/bench", ROOT / "docs"
TUNING = {
    # malloc asks for huge pages and keeps what is freed, so that no way pays page faults for its results or scratch.
    "GLIBC_TUNABLES": f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 36}",
    # Two threads that spin on the same core would slow a call many times over.
    "OMP_PROC_BIND": "true",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression, sought in each name and call")
    parser.add_argument("--turns", type=positive, default=5, help="how often each way is timed (%(default)s)")
    parser.add_argument("--seed", type=positive, default=1, help="of the random calls (%(default)s)")
    parser.add_argument("--calls", type=positive, default=300, help="the number of random calls (%(default)s)")
    parser.add_argument("--pages", choices=("huge", "small"), default="huge", help="of all memory (%(default)s)")
    parser.add_argument("--no-pytorch", action="store_true", help="leave PyTorch out, and run tk on oneTBB")
    parser.add_argument("--no-build", action="store_true", help="run the binaries as bench/build left them")
    return parser


def measure(arguments: argparse.Namespace) -> tuple[list[Row], dict[str, str]]:
    """The results, and what the binary reports of itself."""
    binary = BUILD / "bench" / ("tk_bench" if arguments.no_pytorch else "tk_bench_pytorch")
    if not binary.exists():
        sys.exit(f"error: {binary} is not built; run without --no-build")
    settings = (arguments.filter, arguments.turns, arguments.seed, arguments.calls, arguments.pages)
    rows, context = [], {}
    with subprocess.Popen([binary, *map(str, settings)], env=os.environ | TUNING, stdout=subprocess.PIPE) as process:
        for report in map(json.loads, process.stdout or ()):
            if "turns" in report:
                rows.append(Row(**report))
                print(tables.line(rows[-1]), flush=True)
            else:
                context = report
    if process.returncode != 0:
        sys.exit(f"error: {binary.name} ended with status {process.returncode}")
    return rows, context


def publish(rows: list[Row], context: dict[str, str]) -> None:
    page = DOCS / "performance.md"
    page.write_text(tables.rewrite(page.read_text(), {"setting": tables.setting(context)} | tables.pieces(rows)))
    subtitle = f"{tables.hardware()}, PyTorch {context['pytorch']}"
    (DOCS / "performance.svg").write_text(chart.draw(summaries(rows), subtitle))
    print("Wrote docs/performance.md and docs/performance.svg")


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    build = [str(ROOT / "bench/build"), *(["--no-pytorch"] if arguments.no_pytorch else [])]
    if not arguments.no_build and subprocess.run(build, check=False).returncode != 0:
        sys.exit("error: the build failed")
    rows, context = measure(arguments)
    if not rows:
        sys.exit(f"error: no call matches {arguments.filter}")
    print("", *tables.headlines(rows), sep="\n")
    if arguments in (parser.parse_args([]), parser.parse_args(["--no-build"])):
        publish(rows, context)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("interrupted")
