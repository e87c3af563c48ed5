"""Interleaved timing, so that a machine's changing speed falls on all contenders alike."""

import math
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from .jobs import CORES, Cell, Contenders, Job, Result, Run

ROUNDS = 3
SHORTEST_TIMING = 0.025  # seconds
HOPELESS = 3  # times the best peer's time


def wait_for_idle_pools() -> None:
    """Thread pools spin for a while after their work, and would take a core from the next contender."""
    pause, deadline = 0.005, time.perf_counter() + 0.5
    while CORES > 1 and time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            return


def seconds_per_call(run: Run, shortest: float = SHORTEST_TIMING) -> float:
    wait_for_idle_pools()
    calls, start = 0, time.perf_counter()
    while True:
        run()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= shortest:
            return elapsed / calls


def fastest_warm(runs: list[Run]) -> Run:
    """Warms up every way of doing a job, and returns the fastest."""
    warm_up_seconds = {run: seconds_per_call(run, shortest=0) for run in runs}
    hopeful = [run for run in runs if warm_up_seconds[run] <= HOPELESS * min(warm_up_seconds.values())]
    return min(hopeful, key=seconds_per_call) if len(hopeful) > 1 else hopeful[0]


def race(job: Job, contenders: Contenders) -> Result:
    measured, shares = job.reported_share()
    result = Result(measured)
    racing: dict[str, Run] = {}
    for name, contender in contenders.items():
        with result.attempt(name):
            if runs := job.runs(contender):
                racing[name] = fastest_warm(runs)

    times: dict[str, list[float]] = {name: [] for name in racing}
    for _ in range(ROUNDS):
        for name, run in racing.items():
            times[name].append(seconds_per_call(run))
        best_peer = min((min(times[name]) for name in racing if name != "crbm"), default=math.inf)
        racing = {
            name: run for name, run in racing.items() if name == "crbm" or min(times[name]) <= HOPELESS * best_peer
        }
    result.values = {name: median(seconds) / shares for name, seconds in times.items()}
    return result


def timed(name: str, make_job: Callable[..., Job], *arguments: Any, **keywords: Any) -> Cell:
    """A cell that races the job `make_job(*arguments, **keywords)`."""
    return Cell(name, lambda contenders: race(make_job(*arguments, **keywords), contenders))
