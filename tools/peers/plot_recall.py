#!/usr/bin/env python3
"""Draws docs/recall.svg, the README's plot, from the tables in docs/performance.md.

It reads each table with the columns of `compare.py vectors`. Such a table's first heading names the
device. It needs Matplotlib.
"""

import re
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs"
TABLE = re.compile(
    r"^\| (\w+) \| Setting \| Build, s \| Recall \| ([\d,]+) queries, ms .*\n.*\n((?:\|.*\n)+)",
    re.MULTILINE,
)
COLOURS = {"bitmill": "#c2410c", "CAGRA": "#15803d", "HNSW": "#1d4ed8"}
MARKERS = {"H100": "o", "Xeon": "s"}


def number(text: str) -> float:
    return float(text.replace(",", ""))


def read_curves(page: str) -> dict[tuple[str, str], list[tuple[float, float]]]:
    """For each index and device, the microseconds per query and the recall of each setting."""
    curves = defaultdict(list)
    for device, query_count, body in TABLE.findall(page):
        for line in body.splitlines():
            index, _, _, recall, milliseconds, _ = (c.strip() for c in line.strip("|").split("|"))
            point = 1e3 * number(milliseconds) / number(query_count), number(recall)
            curves[index.split()[-1], device].append(point)
    return curves


def main() -> None:
    curves = read_curves((DOCS / "performance.md").read_text(encoding="utf-8"))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bitmill", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.2, 2.9), layout="constrained")
    for (index, device), points in curves.items():
        if index not in COLOURS:
            continue
        colour, is_exact = COLOURS[index], index == "bitmill"
        axes.plot(*zip(*points, strict=True), marker=MARKERS[device], color=colour)
        offset = (-8, -14) if is_exact else (8, -3)
        label = f"{index}, {device}"
        axes.annotate(label, points[0], offset, textcoords="offset points", color=colour)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Time per query in a batch, µs")
    axes.set_ylabel("Recall")
    axes.set_title(
        "The best 10 of a million sentence embeddings. Higher and further left is better."
    )
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "recall.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
