"""Rows of bits in every form that search reads, and their hits by NumPy and fractions."""

from fractions import Fraction

import numpy as np
from program import written


def bit_rows(count, bits):
    """Rows of every density, empty ones among them."""
    random = np.random.default_rng([count, bits])
    return random.random((count, bits)) < random.random((count, 1)) * 1.1 - 0.1


def score(metric, both, query, row):
    """From the bits set in both, in the query and in the row. Tversky's is (alpha, beta)."""
    if metric == "hamming":
        return query + row - 2 * both
    alpha, beta = {"tanimoto": (1, 1), "dice": (Fraction(1, 2),) * 2}.get(metric, metric)
    whole = alpha * (query - both) + beta * (row - both) + both
    return Fraction(both) / whole if whole else Fraction(query > 0 and row > 0)


def ranking(database, queries=None, metric="hamming", k=None, cutoff=None, *, among=None):
    """For each query, its (row, score) pairs in order."""
    asked = database if queries is None else queries
    common = (asked.astype(int) @ database.astype(int).T).tolist()
    weights = database.sum(axis=1).tolist()
    rows = range(len(database)) if among is None else sorted(among)
    sign = 1 if metric == "hamming" else -1
    lists = []
    for query, weight in enumerate(asked.sum(axis=1).tolist()):
        hits = [(row, score(metric, common[query][row], weight, weights[row])) for row in rows]
        hits = [hit for hit in hits if queries is not None or hit[0] != query]
        hits = [hit for hit in hits if cutoff is None or sign * hit[1] <= sign * cutoff]
        lists.append(sorted(hits, key=lambda hit: sign * hit[1])[:k])
    return lists


def table(lists, metric="hamming", *, queries=None, targets=None):
    """What search prints. `queries` and `targets` are their names, if they have any."""
    spec = ".0f" if metric == "hamming" else ".6f"
    return f"query\ttarget\t{metric}\n" + "".join(
        f"{queries[query] if queries else query}\t{targets[row] if targets else row}\t"
        f"{float(value):{spec}}\n"
        for query, hits in enumerate(lists)
        for row, value in hits
    )


def fps(name, rows, header="", ids=None):
    lines = [row.tobytes().hex() for row in np.packbits(rows, axis=1, bitorder="little")]
    if ids:
        lines = [f"{line}\t{text}" for line, text in zip(lines, ids, strict=True)]
    return written(name, "#FPS1\n" + header + "".join(f"{line}\n" for line in lines))


def packed(rows, order="big", word="u1"):
    """Rows as words whose highest or lowest bit comes first."""
    word = np.dtype(word)
    rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % (8 * word.itemsize))])
    words = np.packbits(rows, axis=1, bitorder=order)
    return words.view(word.newbyteorder(">" if order == "big" else "<")).astype(word)


def minus_128(rows):
    return (packed(rows).astype(int) - 128).astype(np.int8)


FORMS = {
    "bool": lambda rows: rows,
    "0/1": lambda rows: rows.astype(np.uint8),
    "-1/+1": lambda rows: np.asfortranarray(np.where(rows, 1, -1), np.float16),
    "floats": lambda rows: np.where(rows, 0.25, -0.5 * (np.arange(166) % 2)),
    "counts": lambda rows: rows * np.arange(1, 167),
    "big": packed,
    "little": lambda rows: packed(rows, "little"),
    "minus 128": minus_128,
    "big words": lambda rows: packed(rows, "big", "u8"),
    "little words": lambda rows: packed(rows, "little", "i4"),
}


def names(path, items):
    return written(path, "".join(f"{item}\n" for item in items))
