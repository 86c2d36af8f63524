"""Seeded changes to a shared index file. As a program, it makes them until it is killed.

Each key has two rows, with the ids 2 key and 2 key + 1, which always change together. A row holds
its id and the version of its key, so a reader can tell a half-made change.
"""

import random
import sys

import numpy as np

from bitmill import Index

KEYS_OF_A_WRITER = 12


def changes_of(seed, writer, count):
    chance = random.Random(f"{seed} {writer}")
    for version in range(count):
        key = writer * KEYS_OF_A_WRITER + chance.randrange(KEYS_OF_A_WRITER)
        yield version, key, chance.random() < 0.25


def apply_changes(index, seed, writer, count, report=lambda: None):
    for version, key, is_removal in changes_of(seed, writer, count):
        ids = [2 * key, 2 * key + 1]
        if is_removal:
            index.remove(ids, missing="ignore")
        else:
            index.upsert(np.float32([[each, version, 0, 0] for each in ids]), ids=ids)
        report()


def versions_in(index):
    """The version of each key, from an index that does not change meanwhile."""
    if not len(index):
        return {}
    ids = np.sort(index.search(np.zeros(4, "f4"), k=len(index))[1])
    rows = index.rows(ids)
    assert rows[:, 0].tolist() == ids.tolist()
    assert (ids[::2] + 1).tolist() == ids[1::2].tolist()
    assert rows[::2, 1].tolist() == rows[1::2, 1].tolist()
    return dict(zip((ids[::2] // 2).tolist(), rows[::2, 1].astype(int).tolist(), strict=True))


if __name__ == "__main__":
    arguments = map(int, sys.argv[1:])
    apply_changes(Index.open("rows.bmx"), *arguments, 10**4, lambda: print(end=".", flush=True))
