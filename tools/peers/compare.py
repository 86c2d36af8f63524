#!/usr/bin/env python3
"""Measures bitmill beside its peers in one run, as Markdown tables.

It needs the Python package: installed, or from `tools/test` with PYTHONPATH=build/python.
A figure in brackets is bitmill's rate over the peer's. A peer that is not installed is left out.
"""

import argparse
from pathlib import Path

from chemistry import compare_cluster, compare_matrix, compare_tversky
from clusters import compare_kmeans
from forms import add_form_options, compare_forms
from integers import compare_igemm, compare_layers
from matmul import compare_sgemm, compare_split
from measuring import Bitmill
from nearest import compare_search
from package import compare_calls, compare_memory, compare_rates
from streams import compare_streams
from sweep import add_sweep_options, compare_sweep
from tasks import compare_tasks
from tensors import compare_tensors
from thin import compare_thin
from vectors import add_vector_options, compare_one_bit, compare_tree, compare_vectors

COMPARISONS = {
    "streams": compare_streams,
    "sgemm": compare_sgemm,
    "thin": compare_thin,
    "split": compare_split,
    "igemm": compare_igemm,
    "layers": compare_layers,
    "search": compare_search,
    "tree": compare_tree,
    "cluster": compare_cluster,
    "matrix": compare_matrix,
    "tversky": compare_tversky,
    "python-rates": compare_rates,
    "python-calls": compare_calls,
    "python-memory": compare_memory,
    "tensors": compare_tensors,
}
WITH_OPTIONS = {
    "forms": compare_forms,
    "vectors": compare_vectors,
    "one-bit": compare_one_bit,
    "kmeans": compare_kmeans,
    "tasks": compare_tasks,
    "sweep": compare_sweep,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparisons", nargs="+", choices=[*COMPARISONS, *WITH_OPTIONS])
    parser.add_argument("--device", help="as bitmill's own --device")
    parser.add_argument(
        "--files",
        nargs=2,
        type=Path,
        metavar=("ROWS.npy", "QUERIES.npy"),
        help="vectors to search, in place of generated ones",
    )
    add_vector_options(parser)
    add_sweep_options(parser)
    add_form_options(parser)
    args = parser.parse_args()
    bitmill = Bitmill(args.device)
    print(f"{bitmill.device['name']}, driver {bitmill.device['driver']}")
    for name in args.comparisons:
        if name in WITH_OPTIONS:
            WITH_OPTIONS[name](bitmill, args)
        else:
            COMPARISONS[name](bitmill)


if __name__ == "__main__":
    main()
