"""Everyday tasks on an index of vectors, through Python and by the wall clock, with no peer."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from measuring import Bitmill, print_heading, print_row
from vectors import milliseconds
from workloads import K, workload

THRESHOLD = 0.9
TENANTS = 100


def compare_tasks(bitmill: Bitmill, options: argparse.Namespace) -> None:
    """A CPU leaves out the tasks that score all pairs of rows."""
    with workload(bitmill, options.files) as work:
        index, queries = bitmill.index(work.rows, "cosine"), work.queries
        tasks: dict[str, Callable[[], object]] = {
            f"batch of {count:,}, k = {k:,}": partial(index.search, queries[:count], k)
            for count, k in ((1, K), (16, K), (100, K), (1000, K), (1000, 100), (1000, 1000))
        }
        tasks[f"1,000 queries above {THRESHOLD}"] = partial(
            index.range_search, queries[:1000], threshold=THRESHOLD
        )
        generator = np.random.default_rng(6)
        for fraction in 0.3, 0.01, 0.001:
            masks = (generator.random(len(index)) < fraction for _ in range(TENANTS))
            filters = [index.filter(only=mask) for mask in masks]
            batch = queries[:1000]
            each = [filters[i % TENANTS] for i in range(len(batch))]
            tasks[f"one query, a filter of {fraction:.1%}"] = partial(
                index.search, queries[:1], K, only=filters[0]
            )
            tasks[f"1,000 queries, {TENANTS} filters of {fraction:.1%}"] = partial(
                index.search, batch, K, only=each
            )
        if bitmill.on_gpu:
            tasks |= {
                f"components above {THRESHOLD}": partial(
                    index.cluster, threshold=THRESHOLD, method="components"
                ),
                "each row's best earlier row": partial(index.search, k=1, earlier=True),
                "each row's 15 neighbours": partial(index.search, k=15),
                "1,000 diverse picks": partial(index.pick, 1000),
            }
        print_heading(f"{len(index):,} x {work.rows.shape[1]}", "ms")
        for name, task in tasks.items():
            print_row(name, milliseconds(task, 0.3))
