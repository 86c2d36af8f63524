"""Scores, clusters and picks beside RDKit, and Tversky search beside FPSim2, on real fingerprints.

Each pair is timed in turns, and the turn with the median ratio is shown. Answers are compared too.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Bitmill, figure, optional, print_heading, print_row, wall_seconds

TURNS = 3
CORES = len(os.sched_getaffinity(0))
PICK_COUNTS = {5000: (10, 100, 600), 100_000: (1000,)}  # by the number of rows
QUERY_COUNTS = (1, 200)

# RDKit's distance of 0.3 drops the pairs at exactly 7/10.
CUTOFF: dict[str, Any] = {"threshold": 0.7, "exclusive": True}
DISTANCE = 0.3


@dataclass(frozen=True)
class Peer:
    """A peer's run gives its seconds, and an answer to compare with bitmill's."""

    name: str
    run: Callable[[], tuple[float, object]]


def once(work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def race(case: str, call: Callable[[], object], answer: object, peer: Peer) -> None:
    turns, agrees = [], True
    for _ in range(TURNS):
        ours = wall_seconds(call)
        theirs, their_answer = peer.run()
        turns.append((theirs / ours, ours, theirs))
        agrees &= their_answer == answer
    ratio, ours, theirs = sorted(turns)[TURNS // 2]
    ratios = f"{ratio:.2f}x ({min(turns)[0]:.2f} to {max(turns)[0]:.2f})"
    answers = "same" if agrees else "DIFFERENT"
    print_row(case, figure(1e3 * ours), peer.name, figure(1e3 * theirs), ratios, answers)


def print_race_heading() -> None:
    print_heading("case", "bitmill, ms", "peer", "its ms", "ratio", "answers")


def bit_vectors(path: Path) -> list[Any]:
    from rdkit import DataStructs

    return [DataStructs.CreateFromBinaryText(row.tobytes()) for row in np.load(path)]


def rdkit_butina(vectors: list[Any]) -> list[int]:
    """A square array of distances is the fastest input that it takes."""
    from rdkit import DataStructs
    from rdkit.ML.Cluster import Butina

    count = len(vectors)
    distances = np.zeros((count, count))
    for row in range(1, count):
        earlier = DataStructs.BulkTanimotoSimilarity(vectors[row], vectors[:row], returnDistance=1)
        distances[row, :row] = distances[:row, row] = np.array(earlier)
    labels = [0] * count
    for label, members in enumerate(Butina.ClusterData(distances, count, DISTANCE, True)):
        for row in members:
            labels[row] = label
    return labels


def rdkit_leaders(vectors: list[Any], distance: float) -> list[int]:
    from rdkit.SimDivFilters.rdSimDivPickers import LeaderPicker

    picker = LeaderPicker()
    return list(picker.LazyBitVectorPick(vectors, len(vectors), distance, numThreads=CORES))


def rdkit_picks(vectors: list[Any], count: int) -> list[int]:
    from rdkit.SimDivFilters.rdSimDivPickers import MaxMinPicker

    return list(MaxMinPicker().LazyBitVectorPick(vectors, len(vectors), count, firstPicks=[0]))


def warmed_up(work: Callable[[], object]) -> tuple[float, object]:
    """For work that is too brief to be timed once."""
    return wall_seconds(work), work()


def race_picks(bitmill: Bitmill, vectors: list[Any], count: int) -> None:
    pick = partial(bitmill.index(vectors, "tanimoto").pick, count)
    timer = warmed_up if len(vectors) * count < 10**7 else once
    peer = Peer("MaxMinPicker", partial(timer, partial(rdkit_picks, vectors, count)))
    race(f"{count:,} picks from {len(vectors):,}", pick, pick().tolist(), peer)


def rdkit_matrix(vectors: list[Any]) -> tuple[float, object]:
    from rdkit import DataStructs

    start = time.perf_counter()
    matrix = np.empty((len(vectors), len(vectors)))
    for row, query in enumerate(vectors):
        matrix[row] = DataStructs.BulkTanimotoSimilarity(query, vectors)
    return time.perf_counter() - start, matrix.tobytes()


def compare_matrix(bitmill: Bitmill) -> None:
    with optional("RDKit"):
        from fingerprints import library_file

        print_race_heading()
        vectors = bit_vectors(library_file(5000))
        scores = bitmill.index(vectors, "tanimoto").scores
        peer = Peer("BulkTanimotoSimilarity", partial(rdkit_matrix, vectors))
        race("Tanimoto matrix of 5,000", scores, scores().tobytes(), peer)


def compare_cluster(bitmill: Bitmill) -> None:
    with optional("RDKit"):
        from fingerprints import library_file

        print_race_heading()
        for rows, counts in PICK_COUNTS.items():
            vectors = bit_vectors(library_file(rows))
            for count in counts:
                race_picks(bitmill, vectors, count)

        few = bit_vectors(library_file(20_000))
        cluster = partial(bitmill.index(few, "tanimoto").cluster, **CUTOFF)
        leader = partial(cluster, method="leader")
        peer = Peer("LeaderPicker", partial(once, partial(rdkit_leaders, few, DISTANCE)))
        race("leader of 20,000", leader, leader()[1].tolist(), peer)

        peer = Peer("Butina.ClusterData", partial(once, partial(rdkit_butina, few)))
        race("Butina of 20,000", cluster, cluster()[0].tolist(), peer)


def fpsim2_engine(path: Path, folder: str) -> Any:
    """Its files are made from molecules, so this makes an empty one and appends the rows."""
    import tables
    from FPSim2 import FPSim2Engine
    from FPSim2.io.backends.pytables import create_db_file, sort_db_file
    from FPSim2.io.chem import process_fp

    name = str(Path(folder, f"{path.stem}.h5"))
    create_db_file([], name, "smiles", "RDKitPattern", sort_by_popcnt=False)
    with tables.open_file(name, "a") as file:
        file.root.fps.append([process_fp(bits, row) for row, bits in enumerate(bit_vectors(path))])
    sort_db_file(name)
    return FPSim2Engine(name)


def fpsim2_run(search: Callable[..., Any], queries: list[Any]) -> tuple[float, object]:
    """Its time with one thread or with all, whichever is less, and each query's number of hits."""

    def counts(workers: int) -> list[int]:
        return [len(search(query, n_workers=workers)) for query in queries]

    return min(wall_seconds(partial(counts, workers)) for workers in {1, CORES}), counts(1)


def race_searches(case: str, ours: Callable[..., Any], theirs: Any, queries_file: Path) -> None:
    for count in QUERY_COUNTS:
        queries = bit_vectors(queries_file)[:count]
        counts = np.diff(ours(queries)[0]).tolist()
        peer = Peer("FPSim2", partial(fpsim2_run, theirs, queries))
        name = f"{case}, queries: {count}, hits: {sum(counts):,}"
        race(name, partial(ours, queries), counts, peer)


def compare_tversky(bitmill: Bitmill) -> None:
    with optional("FPSim2"), tempfile.TemporaryDirectory() as folder:
        from fingerprints import library_file, nci_molecules, packed

        print_race_heading()
        generator = np.random.default_rng(3)
        most = max(QUERY_COUNTS)

        # No score is exactly this threshold, where FPSim2's floats could fall on either side.
        database, queries = library_file(100_000), Path(folder, "compounds.npy")
        np.save(queries, generator.permutation(np.load(database))[:most])
        index = bitmill.index(bit_vectors(database), "tversky")
        ours = partial(index.range_search, alpha=0.7, beta=0.3, threshold=0.70001)
        search = partial(fpsim2_engine(database, folder).tversky, threshold=0.70001, a=0.7, b=0.3)
        race_searches("Tversky", ours, search, queries)

        # The fragments are small molecules of the library.
        database, queries = library_file(100_000, "pattern"), Path(folder, "fragments.npy")
        fragments = [mol for mol in nci_molecules() if 8 <= mol.GetNumAtoms() <= 14]
        np.save(queries, generator.permutation(packed(fragments, "pattern"))[:most])
        index = bitmill.index(bit_vectors(database), "tversky")
        ours = partial(index.range_search, alpha=1, beta=0, threshold=1)
        search = fpsim2_engine(database, folder).substructure
        race_searches("screen", ours, search, queries)
