#!/usr/bin/env python3
"""Measures bitmill beside its peers in one run, as Markdown tables. Needs NumPy.

A figure in brackets is bitmill's rate over the peer's. A peer that is not installed is left out.
"""

import argparse
from pathlib import Path

from matmul import compare_igemm, compare_sgemm, compare_split
from measuring import Bitmill
from nearest import compare_search
from streams import compare_streams

COMPARISONS = {
    "streams": compare_streams,
    "sgemm": compare_sgemm,
    "split": compare_split,
    "igemm": compare_igemm,
    "search": compare_search,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparisons", nargs="+", choices=COMPARISONS)
    parser.add_argument("--program", default=str(Path(__file__).parents[2] / "build" / "bitmill"))
    parser.add_argument("--device", help="as bitmill's own --device")
    args = parser.parse_args()
    bitmill = Bitmill(args.program, args.device)
    print(f"{bitmill.device['name']}, driver {bitmill.device['driver']}")
    for name in args.comparisons:
        COMPARISONS[name](bitmill)


if __name__ == "__main__":
    main()
