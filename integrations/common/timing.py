"""Times a host with and without tk, in turns, so that both meet the same noise."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping

Call = Callable[[], object]
# Gets a workload ready to run with tk or without, and returns the call to time.
Workload = Callable[[bool], Call]

# A workload takes at least this many turns, and more until this much time has passed.
MIN_TURNS = 5
WORKLOAD_SECONDS = 0.6
# A turn repeats a short call for this long, so that the clock's own cost vanishes.
TURN_SECONDS = 0.002


def seconds_per_call(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def repeats_for(call: Call) -> int:
    """How many calls fill a turn, once caches and thread pools are warm."""
    repeats = 1
    call()
    while seconds_per_call(call, repeats) * repeats < TURN_SECONDS:
        repeats *= 2
    return repeats


def median_times(workload: Workload) -> tuple[float, float]:
    """Seconds for one call without tk, and with it."""
    repeats = {with_tk: repeats_for(workload(with_tk)) for with_tk in (False, True)}
    times: dict[bool, list[float]] = {False: [], True: []}
    deadline = time.perf_counter() + WORKLOAD_SECONDS
    while len(times[True]) < MIN_TURNS or time.perf_counter() < deadline:
        for with_tk, samples in times.items():
            samples.append(seconds_per_call(workload(with_tk), repeats[with_tk]))
    return statistics.median(times[False]), statistics.median(times[True])


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.2f} µs"


def print_table(host: str, workloads: Mapping[str, Callable[[], Workload]]) -> None:
    """Prints a Markdown row for each workload whose name holds all of the program's arguments."""
    print(f"| Call | {host} | with tk | Speed-up |\n|---|--:|--:|--:|")
    for name, make in workloads.items():
        if all(word in name for word in sys.argv[1:]):
            stock, tk = median_times(make())
            print(f"| {name} | {duration(stock)} | {duration(tk)} | {stock / tk:.2f}x |", flush=True)
