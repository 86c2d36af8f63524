"""Search, against a NumPy oracle that builds the whole score matrix and sorts fractions."""

import csv
import gzip
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from bit_rows import FORMS, bit_rows, fps, minus_128, packed, ranking, table
from program import assert_same, bitmill, computed, refusal, saved, shimmed, written


def search(database, queries=None, *options):
    files = [] if queries is None else [saved("q.npy", queries)]
    return bitmill("search", saved("db.npy", database), *files, *options)


DATABASE, QUERIES = bit_rows(120, 166), bit_rows(4, 166)
NEAREST = table(ranking(DATABASE, QUERIES, k=10))


@pytest.mark.parametrize("metric", ["hamming", "tanimoto"])
@pytest.mark.parametrize("bits", [1, 10, 881, 1021])
def test_the_ten_nearest(bits, metric):
    database, queries = bit_rows(300, bits), bit_rows(7, bits)
    run = search(database, queries, "--metric", metric, "--verify")
    assert run.out == table(ranking(database, queries, metric, 10), metric)
    assert f"db.npy: bool taken as bits, with {bits} bits in a row" in run.err
    assert "verified" in run.err


@pytest.mark.parametrize(
    ("options", "metric", "k", "cutoff"),
    [
        ("--radius 0", "hamming", None, 0),
        ("--radius 6 -k 3", "hamming", 3, 6),
        ("--radius 5000", "hamming", None, 5000),
        ("-k 5000", "hamming", None, None),
        ("--threshold 0.7", "tanimoto", None, Fraction(7, 10)),
        ("--threshold .80", "tanimoto", None, Fraction(4, 5)),
        ("--threshold 0,7 -k 3", "tanimoto", 3, Fraction(7, 10)),
        ("--threshold 2/3", "tanimoto", None, Fraction(2, 3)),
        ("--threshold 0.6666666666666666", "tanimoto", None, Fraction(2, 3)),
        ("--threshold 0.70000000000000000000001", "tanimoto", None, Fraction(701, 1000)),
        ("--threshold 0", "tanimoto", None, 0),
        ("--threshold 1.0", "tanimoto", None, 1),
    ],
)
def test_cutoffs_are_inclusive_and_exact(options, metric, k, cutoff):
    database, queries = bit_rows(400, 20), bit_rows(20, 20)
    scores = {score for hits in ranking(database, queries, "tanimoto") for _, score in hits}
    assert {0, Fraction(2, 3), Fraction(7, 10), Fraction(4, 5), 1} <= scores
    lists = ranking(database, queries, metric, k, cutoff)
    assert search(database, queries, *options.split()).out == table(lists, metric)


@pytest.mark.parametrize(
    ("options", "metric", "cutoff"),
    [
        ("--radius 3", "hamming", 2),
        ("--radius 0", "hamming", -1),
        ("--threshold 0.7", "tanimoto", Fraction(701, 1000)),
        ("--threshold 0.6666666666666666", "tanimoto", Fraction(2, 3)),
        ("--threshold 0.69999999999999999999999", "tanimoto", Fraction(7, 10)),
        ("--threshold 1", "tanimoto", 2),
    ],
)
def test_an_exclusive_cutoff_leaves_out_its_equals(options, metric, cutoff):
    database, queries = bit_rows(400, 20), bit_rows(20, 20)
    run = search(database, queries, *options.split(), "--exclusive", "--verify")
    assert run.out == table(ranking(database, queries, metric, None, cutoff), metric)


@pytest.mark.parametrize(
    ("options", "metric", "k", "cutoff"),
    [
        ("dice", "dice", 10, None),
        ("dice --threshold 0.8", "dice", None, Fraction(4, 5)),
        ("tversky --alpha 0.9 --beta 0,125", (Fraction(9, 10), Fraction(1, 8)), 10, None),
        ("tversky --alpha 1 --beta 0 --threshold 1", (1, 0), None, 1),
        ("tversky --alpha .0 --beta 0.00100 -k 4", (0, Fraction(1, 1000)), 4, None),
        # Just below 11000/11001.
        (
            "tversky --alpha 0.001 --beta 0 --threshold 0.999909099172802",
            (Fraction(1, 1000), 0),
            None,
            Fraction("0.999909099172802"),
        ),
    ],
)
def test_dice_and_tversky(options, metric, k, cutoff):
    database, queries = bit_rows(200, 20), bit_rows(20, 20)
    run = search(database, queries, "--metric", *options.split(), "--verify")
    assert run.out == table(ranking(database, queries, metric, k, cutoff), options.split()[0])


def test_counts_include_zeros():
    radius = min(hits[0][1] for hits in ranking(DATABASE, QUERIES))
    counts = [len(hits) for hits in ranking(DATABASE, QUERIES, cutoff=radius)]
    assert min(counts) == 0 < max(counts)
    run = search(DATABASE, QUERIES, "--radius", radius, "--count", "--verify")
    assert run.out == "query\tcount\n" + "".join(f"{q}\t{n}\n" for q, n in enumerate(counts))
    assert_same(
        computed("search", "db.npy", "q.npy", "--radius", radius, "--count"), np.int64(counts)
    )


@pytest.mark.parametrize(("options", "k", "cutoff"), [("-k 3", 3, None), ("--radius 4", None, 4)])
def test_all_pairs(options, k, cutoff):
    database = bit_rows(270, 20)
    lists = ranking(database, k=k, cutoff=cutoff)
    assert search(database, None, *options.split()).out == table(lists)
    found = {frozenset((query, row)) for query, hits in enumerate(lists) for row, _ in hits}
    everything = list(enumerate(ranking(database, k=None, cutoff=cutoff)))
    upper = [[h for h in hits if h[0] > q and {q, h[0]} in found] for q, hits in everything]
    assert search(database, None, *options.split(), "--unique-pairs").out == table(upper)
    lower = [[hit for hit in hits if hit[0] < query][:k] for query, hits in everything]
    assert search(database, None, *options.split(), "--earlier").out == table(lower)


def test_a_matrix_has_the_scores_of_a_search():
    np.save("rows.npy", DATABASE)
    args = ["search", "rows.npy", "rows.npy", "--metric", "tanimoto"]
    bitmill(*args, "-k", len(DATABASE), "--indices", "i.npy", "--scores", "s.npy")
    # On so small a device, the matrix is written in several blocks.
    assert bitmill(*args, "--matrix", "m.npy", env=shimmed(allocation_bytes=2**15)).out == ""
    assert_same(np.take_along_axis(np.load("m.npy"), np.load("i.npy"), 1), np.load("s.npy"))


def test_a_square_matrix_has_the_worst_score_for_removed_rows():
    np.save("line.npy", np.float32([[0], [1], [3], [4]]))
    bitmill("index", "create", "line.npy", "--metric", "l2", "-o", "line.bmx")
    Path("gone.txt").write_text("1\n3\n")
    bitmill("index", "remove", "line.bmx", "gone.txt")
    bitmill("search", "line.bmx", "--matrix", "m.npy", "--verify")
    due = np.full((4, 4), np.inf, np.float32)
    due[::2, ::2] = [[0, 9], [9, 0]]
    assert_same(np.load("m.npy"), due)


def test_an_array_of_unique_pairs_has_each_pair_once():
    database = bit_rows(270, 20)
    lists = ranking(database, k=3)
    due = {tuple(sorted((query, row))) for query, hits in enumerate(lists) for row, _ in hits}
    search(database, None, "-k", 3, "--unique-pairs", "--indices", "i.npy", "--verify")
    rows = np.load("i.npy").tolist()
    pairs = [tuple(sorted((q, row))) for q, hits in enumerate(rows) for row in hits if row >= 0]
    assert sorted(pairs) == sorted(due)


@pytest.mark.parametrize(("metric", "dtype"), [("hamming", np.int32), ("tanimoto", np.float64)])
def test_arrays_are_padded_with_minus_one(metric, dtype):
    arrays = "--indices", "i.npy", "--scores", "s.npy"
    assert search(DATABASE[:5], QUERIES, "-k", 7, "--metric", metric, *arrays).out == ""
    lists = [[*hits, (-1, -1), (-1, -1)] for hits in ranking(DATABASE[:5], QUERIES, metric)]
    assert_same(np.load("i.npy"), np.array(lists)[..., 0].astype(np.int64))
    assert_same(np.load("s.npy"), np.array(lists)[..., 1].astype(dtype))


@pytest.mark.parametrize(
    ("rows", "queries", "k"), [(60_000, 2, 2049), (60_000, 2, 50_000), (5, 65_537, 2)]
)
def test_large_k_and_many_queries(rows, queries, k):
    database, asked = bit_rows(rows, 24), bit_rows(queries, 24)
    search(packed(database), packed(asked), "-k", k, "--indices", "i.npy")
    distances = (asked[:, None] != database).sum(axis=2)
    assert_same(np.load("i.npy"), np.argsort(distances, kind="stable")[:, :k])


def test_one_query_may_be_a_vector():
    assert search(DATABASE, QUERIES[2]).out == table(ranking(DATABASE, QUERIES[2:3], k=10))


def test_empty_files():
    heading, nothing = "query\ttarget\thamming\n", np.zeros((0, 21), np.uint8)
    assert search(packed(DATABASE), nothing).out == heading
    assert search(nothing).out == heading
    assert search(DATABASE, np.array([])).out == heading
    assert search(nothing, packed(QUERIES), "-k", 2, "--indices", "i.npy", "-o", "-").out == heading
    assert_same(np.load("i.npy"), np.full((4, 2), -1))
    run = bitmill("search", written("a.fps", ""), "--query", "ff", "--radius", 9, "--count")
    assert run.out == "query\tcount\n0\t0\n"


@pytest.mark.parametrize(
    ("database", "queries", "options"),
    [
        ("0/1", "-1/+1", ""),
        ("floats", "floats", "--encoding sign"),
        ("counts", "bool", "--encoding sign"),
        ("big", "big", ""),
        ("big", "big", "--bits 166"),
        ("little", "little", "--bits 166"),
        ("big", "bool", "--bit-order big"),
        ("bool", "big", "--bit-order big"),
        ("little", "floats", "--bit-order little --query-encoding sign"),
        ("minus 128", "minus 128", "--encoding packed-128"),
        ("minus 128", "big", "--encoding packed-128"),
        ("big", "minus 128", "--query-encoding packed-128"),
        ("big words", "big words", "--encoding packed"),
        ("big words", "big", "--encoding packed --bit-order big --bits 166"),
        ("little words", "bool", "--encoding packed --bit-order little"),
    ],
)
def test_every_encoding_gives_the_same_hits(database, queries, options):
    files = FORMS[database](DATABASE), FORMS[queries](QUERIES)
    run = search(*files, *options.split(), "--metric", "tanimoto")
    assert run.out == table(ranking(DATABASE, QUERIES, "tanimoto", 10), "tanimoto")


def test_the_database_decides_for_queries_that_could_be_either():
    run = search(np.uint8([[1, 1], [3, 200]]), np.uint8([1, 0]))
    assert run.out == table([[(0, 1), (1, 4)]])
    assert "q.npy: uint8 taken as packed, with 16 bits in a row" in run.err


def test_fps_against_arrays():
    database = fps("db.fps", DATABASE, "#num_bits=166\n")
    run = bitmill("search", database, saved("q.npy", packed(QUERIES)), "--bit-order", "big")
    assert run.out == table(ranking(DATABASE, QUERIES, "tanimoto", 10), "tanimoto")
    assert "q.npy: taken to have 166 bits in a row, as db.fps has" in run.err
    zipped = gzip.compress(Path(fps("q.fps", QUERIES)).read_bytes())
    run = bitmill("search", saved("db.npy", DATABASE), "-", "--metric", "hamming", stdin=zipped)
    assert run.out == NEAREST


@pytest.mark.parametrize(
    ("form", "order", "options"),
    [
        ("bool", "little", ["--bit-order", "little"]),
        ("big", "big", []),
        ("big", "little", ["--bit-order", "big"]),
    ],
)
def test_typed_queries(form, order, options):
    typed = [f"--query={row.tobytes().hex()}" for row in packed(QUERIES, order)]
    assert search(FORMS[form](DATABASE), None, *typed, *options).out == NEAREST


def test_ids_survive_csv():
    database = written("a.fps", '01\t1,2-diol\n03\t"β"\n07\n')
    bitmill("search", database, "-k", 1, "-o", "hits.csv")
    assert list(csv.reader(Path("hits.csv").read_text(encoding="utf-8").splitlines())) == [
        ["query", "target", "tanimoto"],
        ["1,2-diol", '"β"', "0.500000"],
        ['"β"', "2", "0.666667"],
        ["2", '"β"', "0.666667"],
    ]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "given 0 files"),
        ("bits.npy --radius 3 --metric tanimoto", "--radius 3 is a Hamming distance"),
        ("bits.npy --threshold 0.7 --metric hamming", "--threshold 0.7 is a Tanimoto"),
        ("bits.npy --threshold 0.7 --radius 3", "give one"),
        *[
            (f"bits.npy --threshold={text}", f"'{text}'; it must be a Tanimoto similarity")
            for text in ["70", "1.01", "-0.5", "70%", "3/2", "0/0", ".", "", "nan", "0.7x"]
        ],
        ("bits.npy --radius 0.7", "'0.7'; it must be a whole number"),
        ("bits.npy -k 0", "'0'; it must be a whole number from 1"),
        ("bits.npy --exclusive", "--exclusive needs a cutoff"),
        ("bits.npy --metric dice --radius 3", "the metric dice takes --threshold"),
        ("bits.npy --metric tversky --alpha 1", "needs --alpha and --beta"),
        ("bits.npy --alpha 1", "--alpha is for --metric tversky"),
        ("bits.npy --metric tversky --alpha 1.5 --beta 0", "'1.5'; it must be from 0 to 1"),
        ("bits.npy --metric tversky --alpha 1 --beta 0.1234", "at most three decimals"),
        ("bits.npy --metric tversky --alpha 1 --beta 0 --unique-pairs", "a symmetric metric"),
        ("bits.npy bits.npy --earlier", "without queries"),
        ("bits.npy --earlier --unique-pairs", "cannot go with --earlier"),
        ("bits.npy --matrix m.npy -k 3", "cannot go with --matrix"),
        ("bits.npy --count", "--count needs a cutoff"),
        ("bits.npy --radius 3 --indices i.npy", "--indices needs -k"),
        ("bits.npy --indices i.npy --scores i.npy", "two outputs"),
        ("bits.npy --indices bits.npy", "also an input"),
        ("bits.npy -o hits.npy", "pass --indices and --scores"),
        ("bits.npy bits.npy --unique-pairs", "without queries"),
        ("bits.npy bits.npy --query ff", "cannot go with a file"),
        ("bits.npy --query fg", "'g' after 1 digits"),
        ("bits.npy --query fff", "3 hex digits"),
        ("bits.npy --query ff", "166 bits in a row, which take 21 bytes, but --query"),
        ("bits.npy 167.fps", "bits.npy has 166 bits in a row, but 167.fps (read as FPS) has 167"),
        ("bits.npy --bits 168", "--bits has 168 bits in a row, but bits.npy"),
        ("bits.npy full.fps", "row 0 of full.fps has a bit set beyond them"),
        ("bits.npy big.npy", "pass --bit-order"),
        ("big.npy full.fps", "pass --bit-order"),
        ("big.npy bits.npy --bit-order little", "bit set beyond them"),
        ("words.npy big.npy --encoding packed --bits 166", "pass --bit-order"),
        ("int8.npy", "packed-128"),
        ("words.npy", "--encoding: packed"),
        ("ternary.npy --metric hamming", "element 2 is 0"),
        ("bits.npy int8.npy", "--query-encoding"),
        ("zero-one.npy twos.npy", "twos.npy: element 0 is 2, but the encoding bits"),
        ("big.npy --encoding packed-128", "is for int8"),
        ("ternary.npy --encoding packed", "is for integers"),
        ("full.fps --encoding sign", "is for arrays of numbers"),
        ("cube.npy", "shape (2, 2, 2)"),
        ("long.npy", "65537 bits in a row; search takes at most 65536"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(command, words):
    arrays = {
        "bits": QUERIES,
        "big": packed(DATABASE),
        "words": packed(DATABASE, word="u8"),
        "int8": minus_128(QUERIES),
        "ternary": np.float32([1, -1, 0]),
        "zero-one": np.uint8([0, 1]),
        "twos": np.uint8([2, 2]),
        "cube": np.ones((2, 2, 2), bool),
        "long": np.ones(65537, bool),
    }
    for name, array in arrays.items():
        saved(name, array)
    fps("167.fps", QUERIES, "#num_bits=167\n")
    fps("full.fps", np.ones((1, 168), bool))
    before = set(Path().iterdir())
    assert words in refusal("search", *command.split(), "--quiet")
    assert set(Path().iterdir()) == before


def test_bench_times_the_whole_call_and_the_index_apart():
    options = "--quick --shape 3000x40x256 --data sparse --threshold 0.7 -k 5 --json"
    (result,) = bitmill("bench", "search", *options.split()).json["results"]
    assert result["case"] == "3000x40x256,tanimoto>=7/10,k=5,sparse,host"
    assert (result["verified"], result["clock"], result["unit"]) == (True, "wall", "pair/s")
    assert result["rate"] * result["seconds"] == pytest.approx(3000 * 40, rel=1e-4)
    assert result["index_bytes"] >= 3000 * 32


class TestAnswersFromChemfp:
    @pytest.fixture(autouse=True)
    def _folder(self, outside_data):
        self.folder = outside_data / "chemfp"

    def rows(self, name, *options):
        lines = bitmill("search", self.folder / name, *options).out.splitlines()
        return [line.split("\t") for line in lines[1:]]

    def test_simple(self):
        hits = self.rows("simple.fps", "--query", "deadbeef")
        assert [round(float(hit[2]), 3) for hit in hits] == [1, 0.96, 0.84, 0.24, 0.042, 0.04, 0]
        assert [hit[1] for hit in hits[:2]] == ["deadbeef", "Deaf Beef"]

    @pytest.mark.parametrize(("threshold", "count"), [("0.7", 176), ("0.8", 108), ("1.0", 1)])
    def test_thresholds(self, threshold, count):
        options = "--query", "000000102084322193de9fcfbffbbcfbdf7ffeff1f", "--threshold", threshold
        assert len(self.rows("chebi_rdmaccs.fps", *options)) == count
        assert self.rows("chebi_rdmaccs.fps", *options, "--count") == [["0", str(count)]]

    def test_three_nearest(self):
        query = "00000000100410200290000b03a29241846163ee1f"
        assert self.rows("chebi_rdmaccs.fps", "--query", query, "-k", 3) == [
            ["0", "CHEBI:8069", "1.000000"],
            ["0", "CHEBI:6758", "0.787234"],
            ["0", "CHEBI:7983", "0.740000"],
        ]

    def test_pairs_exactly_at_the_threshold(self):
        pairs = self.rows("chebi_rdmaccs.fps", "--threshold", "0.7", "--unique-pairs")
        scores = [pair[2] for pair in pairs]
        assert (len(pairs), scores.count("0.700000"), scores.count("0.800000")) == (33874, 675, 440)

    def test_gzipped_queries(self):
        name = self.folder / "chebi_queries.fps.gz"
        lines = gzip.decompress(name.read_bytes()).decode().splitlines()
        ids = [line.split("\t")[1] for line in lines if line[0] != "#"]
        assert [hit[0] for hit in self.rows(name, name, "-k", 1)] == ids
