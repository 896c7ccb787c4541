"""Times tk beside its rivals in turns, prints a line for each call, and rewrites the tables of docs/performance.md.

With no arguments it times and publishes every group. The binaries in build/bench/bench take Google Benchmark's options.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import chart
import tables
from results import GROUPS, Row, read, summaries

ROOT = Path(__file__).resolve().parents[2]
BUILD, DOCS = ROOT / "build/bench", ROOT / "docs"
RESULTS = BUILD / "results"
CHARTED = ("random", "chosen")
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


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__, allow_abbrev=False)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("filter", nargs="?", help="a regular expression, sought in each name; the page stays as it is")
    what.add_argument("--publish", nargs="+", choices=GROUPS, help="time these groups, and rewrite their tables alone")
    parser.add_argument("--turns", type=positive, default=5, help="how often each way is timed (%(default)s)")
    parser.add_argument("--seed", type=positive, help="of the random calls")
    parser.add_argument("--calls", type=positive, help="the number of random calls; a third as many use plans")
    parser.add_argument("--pages", choices=("huge", "small"), default="huge", help="of all memory (%(default)s)")
    parser.add_argument("--no-pytorch", action="store_true", help="leave PyTorch out, and run tk on oneTBB")
    parser.add_argument("--no-build", action="store_true", help="run the binaries as bench/build left them")
    arguments = parser.parse_args()
    if arguments.seed or arguments.calls or arguments.pages != "huge" or arguments.no_pytorch:
        if arguments.publish:
            parser.error("the page describes the default calls, on huge pages and beside PyTorch")
        arguments.filter = arguments.filter or "."
    return arguments


def measure(arguments: argparse.Namespace, pattern: str, output: Path) -> tuple[list[Row], dict[str, str]]:
    """Leaves Google Benchmark's JSON in `output`, and prints and returns what it holds."""
    binary = BUILD / "bench" / ("tk_bench" if arguments.no_pytorch else "tk_bench_pytorch")
    if not binary.exists():
        sys.exit(f"error: {binary} is not built; run without --no-build")
    RESULTS.mkdir(exist_ok=True)
    unfinished = output.with_suffix(".part")
    settings = {
        "benchmark_filter": pattern,
        "benchmark_out": unfinished,
        "turns": arguments.turns,
        "seed": arguments.seed,
        "calls": arguments.calls,
        "small_pages": int(arguments.pages == "small"),
    }
    print(f"Timing {pattern} into {output.relative_to(ROOT)}", flush=True)
    command = [str(binary), *(f"--{name}={value}" for name, value in settings.items() if value)]
    status = subprocess.run(command, env=os.environ | TUNING, stdout=subprocess.DEVNULL, check=False).returncode
    if status != 0:
        sys.exit(f"error: {binary.name} ended with status {status}")
    rows, context = read(unfinished.replace(output))
    if not rows:
        sys.exit("error: the filter leaves out tk itself")
    print(*map(tables.line, rows), "", *tables.headlines(rows), sep="\n", flush=True)
    return rows, context


def publish(group: str, rows: list[Row], context: dict[str, str]) -> None:
    page = DOCS / "performance.md"
    page.write_text(tables.rewrite(page.read_text(), group, rows, context))
    print(f"Wrote the tables of {group} in docs/performance.md")
    if group not in CHARTED:
        return
    saved = [RESULTS / f"{each}.json" for each in CHARTED]
    if not all(file.exists() for file in saved):
        print(f"The chart waits until both {' and '.join(CHARTED)} have been timed")
        return
    panels = summaries([row for file in saved for row in read(file)[0]])
    (DOCS / "performance.svg").write_text(chart.draw(panels, f"{tables.hardware()}, PyTorch {context['pytorch']}"))
    print("Wrote docs/performance.svg")


def main() -> None:
    arguments = parse_arguments()
    build = [str(ROOT / "bench/build"), *(["--no-pytorch"] if arguments.no_pytorch else [])]
    if not arguments.no_build and subprocess.run(build, check=False).returncode != 0:
        sys.exit("error: the build failed")
    if arguments.filter:
        measure(arguments, arguments.filter, RESULTS / "filtered.json")
        return
    for group in arguments.publish or GROUPS:
        publish(group, *measure(arguments, f"^{group}[/-]", RESULTS / f"{group}.json"))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("interrupted")
