"""Running bitmill, timing a peer the same way, and printing the two side by side."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from _bitmill import PROGRAM
from bitmill import Index

SECONDS_PER_CASE = 0.4


class UnavailableError(Exception):
    """A peer is not installed, or cannot run here."""


@dataclass(frozen=True)
class Shape:
    m: int
    n: int
    k: int
    batch: int = 1
    transa: bool = False
    transb: bool = False

    @property
    def operations(self) -> float:
        return 2.0 * self.m * self.n * self.k * self.batch

    @property
    def options(self) -> list[str]:
        flags = ["--transa"] * self.transa + ["--transb"] * self.transb
        batch = ["--batch", str(self.batch)] if self.batch > 1 else []
        return ["--shape", f"{self.m}x{self.n}x{self.k}", *flags, *batch]

    def __str__(self) -> str:
        return " ".join(self.options[1:]).replace("--", "")


def output_of(command: list[str]) -> str:
    """Passes Python's copy of the environment. Once a peer has started the OpenCL loader, the
    process's own OCL_ICD_FILENAMES may have been cut short at its first colon."""
    return subprocess.check_output(command, env=os.environ, text=True)


class Bitmill:
    """Searches go through the package, and are timed as their peers are: from host memory to host
    memory, by the wall clock. Products and streams, whose peers are timed with their operands on
    the device, go through `bitmill bench`, which does the same."""

    def __init__(self, device: str | None) -> None:
        self.spec = device
        self.command = [str(PROGRAM), "--quiet"] + (["--device", device] if device else [])
        self.device = self.report("bench", "popcount", "--shape", "1", "--quick")["device"]

    @property
    def on_gpu(self) -> bool:
        return bool(self.device["type"] == "GPU")

    def index(self, rows: Any, metric: str, **keywords: Any) -> Index:
        return Index(rows, metric, device=self.spec, **keywords)

    def run(self, *arguments: str) -> str:
        return output_of([*self.command, *arguments])

    def report(self, *arguments: str) -> dict[str, Any]:
        return dict(json.loads(self.run(*arguments, "--json")))

    def bench(self, *arguments: str) -> list[dict[str, Any]]:
        return list(self.report("bench", *arguments)["results"])


def wait_for_idle_threads() -> None:
    """OpenMP's and OpenBLAS's threads spin for a while after a call, and would take cores from the
    library that is timed next. Waits until the process stops using the CPU, or half a second."""
    nap = 0.005
    for _ in range(100):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 5:
            return


def median_seconds(step: Callable[[], float], seconds: float = SECONDS_PER_CASE) -> float:
    """Warms up and repeats as `bitmill bench` does. A step returns its own time."""
    start = time.perf_counter()
    step()
    while time.perf_counter() - start < seconds / 8:
        step()
    samples: list[float] = []
    start = time.perf_counter()
    while len(samples) < 101:
        samples.append(step())
        allowed = seconds * (3 if len(samples) < 9 else 1)
        if len(samples) >= 3 and time.perf_counter() - start > allowed:
            break
    return statistics.median(samples)


def wall_seconds(work: Callable[[], object], seconds: float = SECONDS_PER_CASE) -> float:
    def step() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median_seconds(step, seconds)


@contextmanager
def optional(name: str) -> Iterator[None]:
    """Says so, and carries on, if the peer is missing."""
    try:
        yield
    except (UnavailableError, OSError, ImportError) as reason:
        print(f"({name} left out: {reason})")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def against(ours: float, theirs: float, unit: float) -> str:
    return f"{figure(theirs / unit)} ({ours / theirs:.2f}x)"
