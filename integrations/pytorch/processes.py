"""Times each way of doing something in a process of its own.

Within one process, what one way leaves in malloc's free lists decides how many page faults the next one takes. That has
given false ratios of up to 8x. The processes take turns, so that all meet the same noise.
"""

import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection

from timing import Call, repeats_for, seconds_per_call

# Makes the call to time from a way and a workload's name. It runs in that way's process.
Prepare = Callable[[str, str], Call]

TURNS = 5
# An OpenMP thread spins for up to 0.2 s after its last work, and would take a core from the next process.
PAUSE_SECONDS = 0.22


def serve(prepare: Prepare, way: str, turn_seconds: float, parent: Connection) -> None:
    """Gets ready when it receives a name, and answers None with the median time of one turn."""
    warnings.simplefilter("ignore")
    while True:
        try:
            name = parent.recv()
        except EOFError:  # the parent has finished
            return
        if name:
            call = prepare(way, name)
            repeats = repeats_for(call)
            parent.send(None)
            continue
        times, deadline = [], time.perf_counter() + turn_seconds
        while time.perf_counter() < deadline:
            times.append(seconds_per_call(call, repeats))
        parent.send(statistics.median(times))


class Processes:
    def __init__(self, prepare: Prepare, ways: Iterable[str], turn_seconds: float) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipes: dict[str, Connection] = {}
        for way in ways:
            self.pipes[way], theirs = context.Pipe()
            context.Process(target=serve, args=(prepare, way, turn_seconds, theirs), daemon=True).start()
            theirs.close()

    def ask(self, way: str, name: str | None) -> float:
        self.pipes[way].send(name)
        return self.pipes[way].recv()

    def seconds(self, name: str, ways: Iterable[str]) -> dict[str, float]:
        """Each way's median time for one call."""
        times: dict[str, list[float]] = {way: [] for way in ways}
        for way in times:
            self.ask(way, name)
        for _ in range(TURNS):
            for way, samples in times.items():
                time.sleep(PAUSE_SECONDS)
                samples.append(self.ask(way, None))
        return {way: statistics.median(samples) for way, samples in times.items()}
