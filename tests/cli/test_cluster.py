"""cluster and pick, beside RDKit and SciPy. Short rows make most counts and scores tie."""

import sys
from pathlib import Path

import numpy as np
import pytest
from program import FAILED, assert_same, bitmill, computed, refusal, saved, shimmed, written
from rdkit import Chem, DataStructs, RDConfig
from rdkit.Chem import rdFingerprintGenerator
from rdkit.ML.Cluster import Butina
from rdkit.SimDivFilters.rdSimDivPickers import LeaderPicker, MaxMinPicker
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

METHODS = ["--method=butina", "--reorder", "--method=leader", "--method=components"]
ROWS = "0f\tlow\n1f\tlower, still\nf0\thigh\n00\tnone\n00\tnothing\n"


def molecules():
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()[:600]
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1024)
    return [morgan.GetFingerprint(Chem.MolFromSmiles(line.split()[0])) for line in lines]


def short_rows():
    """None is empty, since RDKit's releases disagree on two of those."""
    words = np.random.default_rng(1).integers(1, 1 << 12, 500)
    return [DataStructs.CreateFromBitString(f"{word:016b}") for word in words]


@pytest.fixture(scope="module", params=[molecules, short_rows])
def library(request):
    """RDKit's bit vectors, and their Tanimoto distances as it computes them."""
    vectors = request.param()
    similarities = [DataStructs.BulkTanimotoSimilarity(vector, vectors) for vector in vectors]
    return vectors, 1 - np.array(similarities)


def fps_of(vectors):
    lines = (f"{DataStructs.BitVectToFPSText(bits)}\t{row}\n" for row, bits in enumerate(vectors))
    return written("rows.fps", "".join(lines))


def cells(*args):
    return [line.split("\t") for line in bitmill(*args).out.splitlines()[1:]]


def clusters(*args):
    """Each row's cluster and centre."""
    return [(int(label), int(centre)) for _, label, centre in cells("cluster", *args)]


def butina(distances, cutoff, reorder):
    count = len(distances)
    triangle = distances[np.tril_indices(count, -1)].tolist()
    found = Butina.ClusterData(triangle, count, cutoff, isDistData=True, reordering=reorder)
    by_row = {row: (label, members[0]) for label, members in enumerate(found) for row in members}
    return [by_row[row] for row in range(count)]


def components(are_neighbours):
    _, labels = connected_components(are_neighbours, directed=False)
    lowest = [int(np.argmax(labels == label)) for label in labels]
    return [(sorted(set(lowest)).index(centre), centre) for centre in lowest]


# RDKit's distance, and the same cutoff here. The last one leaves too many pairs to list.
CUTOFFS = [
    (0.3, ["--threshold", 0.7, "--exclusive"]),
    (0.2, ["--threshold", 0.8]),
    (0.875, ["--threshold", 0.125]),
]


@pytest.mark.parametrize(("distance", "cutoff"), CUTOFFS)
def test_each_method_agrees_with_its_peer(library, distance, cutoff):
    vectors, distances = library
    args = [fps_of(vectors), *cutoff]
    assert clusters(*args) == butina(distances, distance, reorder=False)
    assert clusters(*args, "--reorder") == butina(distances, distance, reorder=True)
    assert clusters(*args, "--method", "components") == components(distances <= distance)

    leaders = list(LeaderPicker().LazyBitVectorPick(vectors, len(vectors), distance))
    first_in_reach = np.argmax(distances[leaders] <= distance, axis=0)
    assert clusters(*args, "--method", "leader") == [(i, leaders[i]) for i in first_in_reach]


def test_pairs_at_exactly_the_threshold_are_neighbours_unless_exclusive():
    rows = written("rows.fps", "ff03\t0\n7f00\t1\n")
    assert clusters(rows, "--threshold", 0.7) == [(0, 1), (0, 1)]
    assert clusters(rows, "--threshold", 0.7, "--exclusive") == [(1, 0), (0, 1)]


@pytest.mark.parametrize("first", [[], [321, 7, 8]])
def test_picks_agree_with_rdkit(library, first):
    vectors, distances = library
    due = list(MaxMinPicker().LazyBitVectorPick(vectors, len(vectors), 400, first or [0]))
    scores = [f"{1 - distances[row, due[:i]].min():.6f}" if i else "" for i, row in enumerate(due)]
    picks = cells("pick", fps_of(vectors), "-n", 400, *(f"--first={row}" for row in first))
    assert [int(row) for row, _ in picks] == due
    assert [score for _, score in picks] == scores


def test_picking_stops_at_a_threshold_as_rdkit_does(library):
    vectors, _ = library
    size = len(vectors)
    due, _ = MaxMinPicker().LazyBitVectorPickWithThreshold(vectors, size, size, 0.5, [0])
    picks = [int(row) for row, _ in cells("pick", fps_of(vectors), "--threshold", 0.5, "--verify")]
    assert 5 < len(picks) < size
    assert picks == list(due)
    assert len(cells("pick", fps_of(vectors), "--threshold", 0.5, "-n", 5)) == 5


def test_vectors_agree_with_the_peers():
    """Whole numbers make the squared distances exact, and full of ties."""
    points = np.random.default_rng(2).integers(0, 12, (400, 3)).astype(np.float32)
    distances = cdist(points, points, "sqeuclidean")
    args = [saved("points.npy", points), "--metric", "l2"]
    assert clusters(*args, "--radius", 2, "--reorder") == butina(distances, 2, reorder=True)
    assert clusters(*args, "--radius", 2, "--method=components") == components(distances <= 2)
    due = MaxMinPicker().LazyPick(lambda i, j: distances[i, j], len(points), 100, [0])
    assert_same(computed("pick", *args, "-n", 100), np.array(due))


def test_opposite_vectors_have_the_cosine_minus_one_at_least_and_are_picked():
    candidates = np.random.default_rng(3).standard_normal((50, 40)).astype(np.float32)
    saved("both.npy", np.concatenate([candidates, -candidates]))
    for variant in "host", "matrix-cpu", "cpu":
        farthest = cells("search", "both.npy", "-k", 99, "--variant", variant)[98::99]
        assert min(float(score) for _, _, score in farthest) == -1
    rows = saved("rows.npy", candidates[0] * np.float32([[1], [-1], [-1], [-1]]))
    assert [row for row, _ in cells("pick", rows, "-n", 4, "--verify")] == ["0", "1", "2", "3"]


def test_tables_name_rows_by_their_ids_and_leave_removed_ones_out():
    bitmill("index", "create", written("rows.fps", ROWS), "-o", "rows.bmx")
    bitmill("index", "remove", "rows.bmx", written("gone.txt", "high\n"))
    args = ["cluster", "rows.bmx", "--threshold", 0.8, "--verify"]
    assert "rows: 4, clusters: 3, singletons: 2, largest: 2" in bitmill(*args, "-o", "c.csv").err
    assert Path("c.csv").read_text().splitlines() == [
        "item,cluster,centre",
        'low,0,"lower, still"',
        '"lower, still",0,"lower, still"',
        "none,2,none",
        "nothing,1,nothing",
    ]
    assert_same(computed(*args), np.array([0, 0, -1, 2, 1]))
    picks = bitmill("pick", "rows.bmx", "-n", 3, "--first", "none", "--metric=hamming", "--verify")
    assert picks.out == "item\thamming\nnone\t\nlower, still\t5\nlow\t1\n"


@pytest.mark.parametrize("count", [0, 1])
def test_no_rows_and_one_row(count):
    rows = saved("rows.npy", np.full((count, 8), 7, np.uint8))
    for method in METHODS:
        assert clusters(rows, "--radius", 3, method, "--verify") == [(0, 0)] * count
    assert bitmill("pick", rows, "-n", count).out == "item\thamming\n" + "0\t\n" * count


def peak_mebibytes(*args):
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(bitmill(*args, under=[sys.executable, "-c", measure]).out) / 1024


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "outliers"), [(200_000, 0), (30_000, 1)])
def test_memory_does_not_grow_with_the_pairs(method, count, outliers):
    """Listing them would take 80 GB and 1.8 GB. An outlier makes Butina count them all."""
    rows = np.random.default_rng(4).integers(0, 4, (count, 8), np.uint8)
    rows[:outliers] = 255
    args = ["--encoding=packed", "--radius", 16, method, "-o", "labels.npy"]
    baseline = peak_mebibytes("cluster", saved("few.npy", rows[:1000]), *args)
    assert peak_mebibytes("cluster", saved("rows.npy", rows), *args) < baseline + 600
    assert sorted(np.bincount(np.load("labels.npy"))) == [1] * outliers + [count - outliers]


@pytest.mark.parametrize("command", [["cluster", "--threshold", 0.8], ["pick", "-n", 3]])
def test_verify_catches_a_device_that_counts_wrongly(command):
    no_bits = shimmed(prologue="#undef popcount\n#define popcount(x) ((x) & 0)")
    args = [*command, written("rows.fps", ROWS), "--verify", "--portable", "--variant=portable"]
    assert "verification failed" in refusal(*args, env=no_bits, status=FAILED)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cluster rows.fps", "cluster needs a cutoff"),
        ("cluster --threshold 0.7", "needs one database, but was given 0"),
        ("cluster rows.fps --threshold 70", "--threshold is '70'"),
        ("cluster rows.fps --threshold 0.7 --method ward", "'ward'"),
        ("cluster rows.fps --threshold 0.7 --method leader --reorder", "not for leader"),
        ("cluster rows.fps --threshold 1 --metric tversky --alpha 1.5 --beta 1.5", "'1.5'"),
        ("cluster rows.fps --threshold 1 --metric tversky --alpha 1 --beta 0", "1 and --beta is 0"),
        ("pick rows.fps -n 2 --metric tversky --alpha 0.9 --beta 0.1", "needs a symmetric metric"),
        ("pick rows.fps", "pick needs -n"),
        ("pick rows.fps -n 6", "-n is 6, but rows.fps has only 5"),
        ("pick rows.fps -n 2 --first lowest", "no row has the id 'lowest'"),
        ("pick rows.fps -n 1 --first low --first high", "--first selects 2 rows, but -n"),
        ("pick rows.fps -n 1 -o rows.fps", "rows.fps"),
        ("bench pick --shape 10x64 -n 11", "-n is 11, but there are only 10"),
        ("bench cluster --metric l2", "needs a --radius"),
        ("bench search --method leader", "--method is for cluster"),
    ],
)
def test_bad_input(line, words):
    written("rows.fps", "#FPS1\n" + ROWS)
    assert words in refusal(*line.split())


def test_an_index_that_can_miss_neighbours_is_refused():
    rows = saved("rows.npy", np.eye(3, dtype=np.float32) / 2)
    bitmill("index", "create", rows, "--metric", "cosine", "--code-bits", 1, "-o", "rows.bmx")
    assert "--code-bits 1" in refusal("cluster", "rows.bmx", "--threshold", 0.9)


def test_bench_times_each_method():
    results = bitmill("bench", "cluster", "pick", "--quick", "--shape=300x256", "--json").json
    cases = [result["case"].split(",300x256")[0] for result in results["results"]]
    assert cases == ["butina", "butina,reorder", "leader", "components", "n=3"]
    assert all(result["verified"] and result["rate"] > 0 for result in results["results"])


@pytest.mark.parametrize(
    ("metric", "dtype", "length"),
    [
        (["hamming"], bool, 13),
        (["dice"], bool, 128),
        (["tversky", "--alpha=0.3", "--beta=0.3"], bool, 200),
        (["tversky", "--alpha=0", "--beta=0"], bool, 16),
        (["cosine"], np.float32, 264),
        (["dot"], np.int8, 5),
        (["l2"], np.float16, 300),
    ],
)
def test_a_small_index_is_picked_from_on_the_host_as_the_reference_does(metric, dtype, length):
    """`check` names a variant of search, and so always picks in rounds."""
    values = np.random.default_rng(5).normal(0, 3, (150, length))
    values[::50] = 0
    np.save("rows.npy", values > 2 if dtype is bool else values.astype(dtype))
    options = ["--metric", *metric, "--first=7", "--first=3", "--verify"]
    assert len(cells("pick", "rows.npy", "-n", 150, *options)) == 150
