"""Search among vectors, against NumPy that rounds each step as docs/operations.md says."""

import re
from pathlib import Path

import numpy as np
import pytest
from bit_rows import names
from program import assert_same, bitmill, computed, refusal, saved, written

METRICS = ["cosine", "dot", "l2"]


def vectors(count, dimensions=37, dtype=np.float32):
    values = np.random.default_rng([count, dimensions]).normal(0.3, 1, (count, dimensions))
    if np.dtype(dtype).kind != "f":
        values = np.clip(30 * values, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def lane_sum(terms):
    """Over the last axis, in eight running sums."""
    s = np.zeros((8, *terms.shape[:-1]), terms.dtype)
    for i in range(terms.shape[-1]):
        s[i % 8] += terms[..., i]
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))


def unit(rows):
    norms = np.sqrt(lane_sum(rows.astype(np.float64) ** 2))
    return rows * (1 / np.where(norms > 0, norms, 1)).astype(np.float32)[:, None]


def all_scores(database, queries, metric):
    x, q = database.astype(np.float32), queries.astype(np.float32)
    if metric == "dot":
        return lane_sum(q[:, None] * x) + np.float32(0)
    if metric == "l2":
        return lane_sum((q[:, None] - x) ** 2)
    cosines = 1 - np.float32(0.5) * all_scores(unit(x), unit(q), "l2")
    return np.where(q.any(axis=1)[:, None] & x.any(axis=1), cosines, np.float32(0))


def ranking(database, queries, metric, k=None, keep=lambda query, row, score: True):
    scores = all_scores(database, queries, metric)
    order = np.argsort(scores if metric == "l2" else -scores, kind="stable")
    return [
        (query, row, scores[query, row])
        for query, rows in enumerate(order.tolist())
        for row in [row for row in rows if keep(query, row, scores[query, row])][:k]
    ]


def hits_in(run, metric):
    """Each printed score is read back as a float32."""
    heading, *lines = (line.split("\t") for line in run.out.splitlines())
    assert heading == ["query", "target", metric]
    return [(int(query), int(row), np.float32(score)) for query, row, score in lines]


def search(database, queries, *options):
    return bitmill("search", saved("db.npy", database), saved("q.npy", queries), *options)


DATABASE, QUERIES = vectors(300), vectors(5)
DATABASE[7], DATABASE[9] = 0, QUERIES[1]


@pytest.mark.parametrize("metric", METRICS)
def test_the_ten_nearest_have_their_exact_scores(metric):
    run = search(DATABASE, QUERIES, "--metric", metric, "--verify")
    assert hits_in(run, metric) == ranking(DATABASE, QUERIES, metric, 10)
    assert "verified" in run.err


@pytest.mark.parametrize(
    ("rows", "queries", "note"),
    [
        ("f2", "f4", ""),
        ("i1", "i1", ""),
        ("u1", "f2", ""),
        (">f4", "u1", ""),
        ("f8", "f4", "db.npy: converted from float64 to float32, which rounds"),
        ("i2", "f8", "q.npy: converted from float64 to float32, which rounds"),
    ],
)
def test_every_type_is_read_as_numbers(rows, queries, note):
    sides = np.asfortranarray(vectors(300, dtype=rows)), vectors(5, dtype=queries)
    run = search(*sides, "--metric", "cosine")
    assert hits_in(run, "cosine") == ranking(*sides, "cosine", 10)
    assert re.findall(r"\S+: converted.*", run.err) == [note] * bool(note)


def test_the_default_metric_comes_with_a_note():
    run = search(DATABASE, QUERIES[1], "-k", 1)
    assert run.out == "query\ttarget\tcosine\n0\t9\t1\n"
    assert "db.npy: float32 taken as vectors of 37 dimensions, compared by cosine" in run.err
    run = search(DATABASE, QUERIES[1], "--radius", 0)
    assert (run.out, "compared by l2" in run.err) == ("query\ttarget\tl2\n0\t9\t0\n", True)
    bits = np.float32(DATABASE > 0)
    assert search(bits, bits[0], "-k", 1).out == "query\ttarget\thamming\n0\t0\t0\n"
    run = search(bits > 0, bits[:2], "-k", 3, "--metric", "cosine")
    assert hits_in(run, "cosine") == ranking(bits, bits[:2], "cosine", 3)


def test_signs_come_with_what_they_lose():
    options = "--encoding", "sign", "--threshold", "0.9"
    run = search(DATABASE, QUERIES, *options, "--metric", "tanimoto")
    assert "signs alone miss many of the nearest vectors; --metric cosine" in run.err
    assert "--threshold cannot be a cosine" in refusal("search", "db.npy", *options, "-q")


@pytest.mark.parametrize(("metric", "place"), [("cosine", 290), ("dot", 290), ("l2", 20)])
def test_a_printed_score_is_a_cutoff_that_its_row_just_meets(metric, place):
    cutoff = ranking(DATABASE, QUERIES, metric)[place][2]
    assert (cutoff < 0) == (metric != "l2")
    sign, option = (-1, "--radius") if metric == "l2" else (1, "--threshold")
    options = "--metric", metric, option, f"{cutoff:.9g}".replace(".", ","), "--verify"
    within = ranking(DATABASE, QUERIES, metric, keep=lambda q, r, s: sign * s >= sign * cutoff)
    assert hits_in(search(DATABASE, QUERIES, *options), metric) == within
    counts = computed("search", "db.npy", "q.npy", *options, "--exclusive", "--count")
    assert_same(counts, np.bincount([q for q, _, score in within if score != cutoff], minlength=5))


@pytest.mark.parametrize(("metric", "worst"), [("dot", -np.inf), ("l2", np.inf)])
def test_scores_are_float32_padded_with_the_worst(metric, worst):
    arrays = "--indices", "i.npy", "--scores", "s.npy"
    search(DATABASE[:3], QUERIES[0], "-k", 4, "--metric", metric, *arrays)
    _, rows, scores = zip(*ranking(DATABASE[:3], QUERIES[:1], metric), strict=True)
    assert_same(np.load("i.npy"), np.int64([[*rows, -1]]))
    assert_same(np.load("s.npy"), np.float32([[*scores, worst]]))


def test_near_duplicates_among_all_pairs():
    run = bitmill("search", saved("db.npy", DATABASE), "--threshold", 0.5, "--unique-pairs")
    pairs = ranking(DATABASE, DATABASE, "cosine", keep=lambda q, r, s: r > q and s >= 0.5)
    assert hits_in(run, "cosine") == pairs != []


def test_empty_files():
    heading = "query\ttarget\tcosine\n"
    assert search(DATABASE, np.array([])).out == heading
    assert search(DATABASE[:0], QUERIES).out == heading
    assert search(np.array([]), QUERIES).out == heading


@pytest.mark.parametrize(("metric", "dtype"), [("cosine", "f4"), ("l2", "f2"), ("dot", "i1")])
def test_an_index_that_changes_equals_a_fresh_one_of_its_live_rows(metric, dtype):
    rows = vectors(300, dtype=dtype)
    bitmill("index", "create", saved("a.npy", rows[:200]), "-o", "db.bmx", "--metric", metric)
    bitmill("index", "remove", "db.bmx", names("gone", range(0, 200, 2)))
    bitmill("index", "compact", "db.bmx")
    bitmill("index", "add", "db.bmx", saved("b.npy", rows[200:]), "--verify")
    info = bitmill("index", "info", "db.bmx", "--json").json
    facts = [info[name] for name in ("rows", "element", "dimensions", "metric", "code_bits")]
    assert facts == [200, rows.dtype.name, 37, metric, 8]

    run = bitmill("search", "db.bmx", "--query-id", 201, "--except", names("x", [201]), "--verify")
    due = ranking(rows, rows[[201]], metric, 10, lambda q, r, s: r != 201 and (r >= 200 or r % 2))
    assert hits_in(run, metric) == [(201, row, score) for _, row, score in due]


def test_one_bit_codes_give_true_scores_and_their_recall():
    database, queries = vectors(3000, 64), vectors(20, 64)
    scores, best = all_scores(database, queries, "cosine"), ranking(database, queries, "cosine", 10)
    recalls = []
    for candidates in (10, 300, 3000):
        run = search(database, queries, "--code-bits", 1, "--candidates", candidates, "--verify")
        hits = hits_in(run, "cosine")
        assert all(score == scores[query, row] for query, row, score in hits)
        recalls.append(len(set(hits) & set(best)) / len(best))
        assert f"recall {recalls[-1]:.4f} on 20 of the queries" in run.err
    assert recalls[0] < recalls[1] <= recalls[2] == 1


def test_one_bit_codes_give_the_same_hits_from_a_file():
    options = "--candidates", 10
    direct = search(vectors(3000, 64), vectors(20, 64), "--code-bits", 1, *options).out
    bitmill("index", "create", saved("none.npy", vectors(0, 64)), "-o", "db.bmx", "--code-bits", 1)
    bitmill("index", "add", "db.bmx", "db.npy")
    assert bitmill("search", "db.bmx", "q.npy", *options).out == direct
    bitmill("index", "add", "db.bmx", saved("far.npy", vectors(500, 64) + 9))
    bitmill("index", "remove", "db.bmx", names("gone", range(3000, 3500)))
    bitmill("index", "compact", "db.bmx")
    assert bitmill("search", "db.bmx", "q.npy", *options).out == direct


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("search nan.npy", "nan.npy: row 2, column 30 is NaN"),
        ("search a.npy inf.npy", "inf.npy: row 2, column 30 is infinite"),
        ("search vast.npy --metric dot", "vast.npy: row 2, column 30 is 1e+20; above 3.6e+16, dot"),
        ("search beyond.npy", "row 0, column 0 is 1e+300, which is beyond fp32's range"),
        ("search a.npy short.npy", "a.npy has 37 dimensions, but short.npy has 36"),
        ("search long.npy", "has 16385 dimensions; search takes at most 16384"),
        ("search a.npy a.fps", "a.fps is FPS, which holds bits, but cosine compares"),
        ("search empty.csv --metric cosine", "empty.csv: holds no vectors"),
        ("search a.npy --query ff", "--query is hex, which holds bits"),
        ("search a.npy --metric l2 --encoding sign", "--encoding is for rows of bits"),
        ("search a.npy --metric hamming", "with --encoding"),
        ("search bytes.npy", "vectors need --metric cosine, dot or l2"),
        ("search a.npy --metric cosine --radius 2", "the metric cosine takes --threshold"),
        ("search a.npy --metric l2 --threshold 0.5", "the metric l2 takes --radius"),
        ("search a.npy --threshold 90", "'90'; it must be a cosine from -1 to 1"),
        ("search a.npy --radius -1", "'-1'; it must be a squared distance of 0 or more"),
        ("search a.npy --radius 1,250", "'1,250'; it must be a squared distance"),
        ("search a.npy --metric dot --threshold nan", "'nan'; it must be a dot product"),
        ("search a.npy --metric dot --threshold 1e39", "that fp32 can hold"),
        ("search a.npy --code-bits 4", "it must be 8 or 1"),
        ("search a.npy --candidates 50", "--candidates is for --code-bits 1"),
        ("search a.npy --code-bits 1 --candidates 5", "it must be at least -k, which is 10"),
        ("search a.npy --code-bits 1 --threshold 0.9", "a cutoff needs -k too"),
        ("search a.npy --code-bits 1 --threshold 0.9 --count", "--count needs an exact search"),
        ("search a.bmx --metric dot", "--metric is dot, but a.bmx is an index for cosine"),
        ("search a.bmx --radius 3", "the metric cosine takes --threshold"),
        ("search a.bmx --code-bits 1", "a.bmx was created with 8"),
        ("search a.bmx short.npy", "a.bmx has 37 dimensions, but short.npy has 36"),
        ("search bits.bmx --metric cosine", "bits.bmx is an index of bits"),
        ("index create a.npy nan.npy -o a.bmx", "nan.npy: row 2, column 30 is NaN"),
        ("index create bytes.npy a.npy --metric l2 -o a.bmx", "holds int8, which a.npy's float32"),
        ("index add a.bmx a.npy inf.npy", "inf.npy: row 2, column 30 is infinite"),
        ("index add a.bmx short.npy", "a.bmx has 37 dimensions, but short.npy has 36"),
        ("index add bits.bmx a.npy", "a.npy: holds float32 that are not all 0/1"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, words):
    for name, value in {"nan": np.nan, "inf": -np.inf, "vast": 1e20}.items():
        spoiled = QUERIES.copy()
        spoiled[2, 30] = value
        saved(name, spoiled)
    saved("short", QUERIES[:, :36])
    saved("bytes", vectors(5, dtype=np.int8))
    saved("beyond", np.full((1, 1), 1e300))
    saved("long", vectors(1, 16385))
    written("empty.csv", "")
    bitmill("index", "create", saved("a.npy", QUERIES), "-o", "a.bmx")
    bitmill("index", "create", written("a.fps", "ff\n"), "-o", "bits.bmx")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal(*command.split(), "--quiet")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
