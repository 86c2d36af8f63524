"""bitmill index, and search on what it makes."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bit_rows import FORMS, bit_rows, fps, names, packed, ranking, table
from program import (
    FAILED,
    PROGRAM,
    assert_same,
    bitmill,
    computed,
    refusal,
    saved,
    shimmed,
    without_opencl,
    written,
)

DATABASE, QUERIES = bit_rows(120, 166), bit_rows(4, 166)
IDS = [f"mol{row}" for row in range(120)]
HEADER = "#num_bits=166\n#type=Keys/1\n"


def index(*args, **options):
    """No action needs a device."""
    return bitmill("index", *args, env=without_opencl(), **options)


def info(path="db.bmx"):
    return index("info", path, "--json").json


def test_an_index_that_changes_equals_a_fresh_one_of_its_live_rows():
    parts = [
        fps(f"{i}.fps", DATABASE[i : i + 30], HEADER, IDS[i : i + 30]) for i in (0, 30, 60, 90)
    ]
    assert "stored 60 rows" in index("create", *parts[:2], "-o", "db.bmx", "--verify").err
    assert "removed 20 rows" in index("remove", "db.bmx", names("gone", IDS[:60:3])).err
    assert "numbered from 60, verified" in index("add", "db.bmx", *parts[2:], "--verify").err
    index("remove", "db.bmx", "-", stdin=b"mol119\n")
    live = set(range(119)) - set(range(0, 60, 3))
    expected = table(
        ranking(DATABASE, QUERIES, "tanimoto", 10, among=live), "tanimoto", targets=IDS
    )
    for removed in (21, 0):
        assert bitmill("search", "db.bmx", saved("q.npy", QUERIES), "--verify").out == expected
        assert info() == {
            "schema": 1,
            "rows": 99,
            "removed_rows": removed,
            "next_row": 120,
            "ids": True,
            "metric": "tanimoto",
            "element": "bit",
            "bits": 166,
            "encoding": "FPS",
            "type": "Keys/1",
            "file_bytes": Path("db.bmx").stat().st_size,
            "file_version": 2,
        }
        index("compact", "db.bmx")
    assert b"mol119" not in Path("db.bmx").read_bytes()
    assert "rows          99\n" in index("info", "db.bmx").out


def test_upsert_replaces_every_row_of_an_id_and_remove_may_ignore_missing_names():
    index("create", fps("a.fps", DATABASE[:4], HEADER, ["a", "b", "b", "c"]), "-o", "db.bmx")
    said = index(
        "upsert", "db.bmx", fps("b.fps", DATABASE[4:6], HEADER, ["b", "d"]), "--verify"
    ).err
    assert "replaced 2 rows; the bytes stay in the file until index compact" in said
    said = index("remove", "db.bmx", names("gone", ["c", "absent"]), "--ignore-missing").err
    assert "removed 1 row; the bytes stay in the file until index compact" in said
    expected = table(
        ranking(DATABASE, QUERIES, "tanimoto", 10, among={0, 4, 5}), "tanimoto", targets="abbcbd"
    )
    assert bitmill("search", "db.bmx", saved("q.npy", QUERIES)).out == expected

    index("create", "q.npy", "-o", "plain.bmx")
    assert (
        "removed 1 row"
        in index("remove", "plain.bmx", names("gone", [1, 9]), "--ignore-missing").err
    )
    assert "has no ids, so no row can be replaced" in refusal(
        "index", "upsert", "plain.bmx", "q.npy", "-q"
    )
    assert "give them with --ids" in refusal("index", "upsert", "db.bmx", "q.npy", "-q")


@pytest.mark.parametrize("compacts", [False, True])
def test_one_bit_codes_of_a_file_that_grew_from_an_odd_row(compacts):
    """They give the hits of a file that was written at once, which depend on the centre."""
    rows = np.random.default_rng(0).normal(size=(400, 64)).astype("f4")
    rows[0] *= 30
    options = "--metric", "l2", "--code-bits", 1
    index("create", saved("all.npy", rows), "-o", "whole.bmx", *options)
    index("create", saved("first.npy", rows[:1]), "-o", "grown.bmx", *options)
    for part in np.split(rows[1:], 3):
        index("add", "grown.bmx", saved("more.npy", part))
    if compacts:
        index("compact", "grown.bmx")
    whole, grown = (
        bitmill("search", path, "-k", 3, "--candidates", 4).out
        for path in ("whole.bmx", "grown.bmx")
    )
    assert grown == whole


def test_all_pairs_go_by_row_number():
    index("create", saved("db.npy", DATABASE), "-o", "db.bmx")
    gone = [0, 1, 50, 119]
    index("remove", "db.bmx", names("gone", gone))
    live = set(range(120)) - set(gone)

    def lists(**criteria):
        found = ranking(DATABASE, among=live, **criteria)
        return [hits if row in live else [] for row, hits in enumerate(found)]

    arrays = "--indices", "i.npy", "--scores", "s.npy", "-o", "-"
    assert bitmill("search", "db.bmx", "-k", 2, *arrays, "--verify").out == table(lists(k=2))
    padded = np.array([hits or [(-1, -1)] * 2 for hits in lists(k=2)])
    assert_same(np.load("i.npy"), padded[..., 0])
    assert_same(np.load("s.npy"), padded[..., 1].astype(np.int32))
    counts = [len(hits) for hits in lists(cutoff=60)]
    assert list(computed("search", "db.bmx", "--radius", 60, "--count", "--verify")) == counts
    lines = bitmill("search", "db.bmx", "--radius", 60, "--count").out.splitlines()
    assert lines[1:] == [f"{row}\t{counts[row]}" for row in sorted(live)]
    assert "no row 50; it was removed" in refusal("search", "db.bmx", "--query-id", 50)


@pytest.mark.parametrize(
    ("first", "creating", "later", "reading"),
    [
        ("0/1", "", "-1/+1", ""),
        ("floats", "--encoding sign", "floats", ""),
        ("bool", "", "counts", "--encoding sign"),
        ("bool", "", "big", "--bit-order big"),
        ("big", "", "big", ""),
        ("big", "--bits 166", "big", ""),
        ("big", "", "bool", "--bit-order big"),
        ("big", "--bits 166", "bool", "--bit-order big"),
        ("big", "--bit-order big", "bool", ""),
        ("big", "--bit-order big", "little", "--bit-order little"),
        ("little", "", "bool", "--bit-order little"),
        ("minus 128", "--encoding packed-128", "minus 128", ""),
        ("big words", "--encoding packed", "big words", ""),
        ("big words", "--encoding packed", "big words", "--bit-order big"),
        ("big words", "--encoding packed", "bool", "--bit-order big"),
        ("big words", "--encoding packed --bit-order big --bits 166", "big", ""),
        ("little words", "--encoding packed", "bool", "--bit-order little"),
        ("little words", "--encoding packed --bits 166", "little words", ""),
    ],
)
def test_queries_and_new_rows_are_read_as_against_the_source(first, creating, later, reading):
    index("create", saved("a.npy", FORMS[first](DATABASE[:70])), "-o", "db.bmx", *creating.split())
    index(
        "add", "db.bmx", saved("b.npy", FORMS[later](DATABASE[70:])), *reading.split(), "--verify"
    )
    options = reading.replace("--encoding", "--query-encoding").split()
    run = bitmill("search", "db.bmx", saved("q.npy", FORMS[later](QUERIES)), *options)
    assert run.out == table(ranking(DATABASE, QUERIES, k=10))


def test_typed_queries_and_the_usual_metric():
    index("create", saved("db.npy", packed(DATABASE)), "-o", "db.bmx")
    typed = [f"--query={row.tobytes().hex()}" for row in packed(QUERIES)]
    assert bitmill("search", "db.bmx", *typed).out == table(ranking(DATABASE, QUERIES, k=10))
    run = bitmill("search", "db.bmx", fps("q.fps", QUERIES), "--bit-order", "big")
    assert run.out == table(ranking(DATABASE, QUERIES, "tanimoto", 10), "tanimoto")

    index("create", "db.npy", "-o", "db.bmx", "--metric", "dice")
    run = bitmill("search", "db.bmx", *typed, "--threshold", "0.5")
    assert run.out == table(ranking(DATABASE, QUERIES, "dice", None, 0.5), "dice")
    run = bitmill("search", "db.bmx", *typed, "--radius", 70)
    assert run.out == table(ranking(DATABASE, QUERIES, cutoff=70))


def test_an_empty_index_takes_after_its_first_rows():
    index("create", fps("none.fps", DATABASE[:0], HEADER), "-o", "db.bmx")
    assert bitmill("search", "db.bmx").out == table([], "tanimoto")
    index("add", "db.bmx", fps("a.fps", DATABASE, ids=IDS))
    assert (info()["rows"], info()["ids"]) == (120, True)


def test_an_index_larger_than_the_device_streams():
    rows = np.random.default_rng(1).integers(0, 256, (40_000, 128), np.uint8)
    index("create", saved("db.npy", rows), "-o", "db.bmx")
    small = shimmed(allocation_bytes=2**20)
    run = bitmill("search", "db.bmx", "--query-id", 39_999, "--verify", env=small)
    assert run.out.splitlines()[1] == "39999\t39999\t0"
    assert (
        bitmill("search", "db.bmx", "--query-id", 39_999, "--device-memory", "1MiB").out == run.out
    )


def test_verify_catches_a_device_that_computes_nothing():
    index("create", saved("db.npy", DATABASE), "-o", "db.bmx")
    options = "--radius", 166, "--count", "--verify", "--quiet", "--variant", "cpu"
    message = refusal("search", "db.bmx", "db.npy", *options, env=shimmed(idle=1), status=FAILED)
    assert "verification failed" in message


def test_writers_at_once_lose_nothing():
    index("create", fps("a.fps", DATABASE[:1], ids=IDS[:1]), "-o", "db.bmx")
    commands = [
        ["add", "db.bmx", fps(f"{i}.fps", DATABASE[[i]], ids=[IDS[i]])] for i in range(1, 9)
    ]
    commands.insert(3, ["compact", "db.bmx"])
    commands.insert(6, ["remove", "db.bmx", names("gone", IDS[:1])])
    writers = [subprocess.Popen([PROGRAM, "index", *command, "-q"]) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * 10
    assert "removed 8 rows" in index("remove", "db.bmx", names("all", IDS[1:9])).err


def test_compaction_keeps_an_access_control_list():
    index("create", saved("db.npy", DATABASE), "-o", "db.bmx")
    # As Linux stores it: the owner, user 12, the group, the mask and the others.
    entries = [(1, 6, -1), (2, 6, 12), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("db.bmx", "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("the file system has no access control lists")
    index("compact", "db.bmx")
    assert os.getxattr("db.bmx", "system.posix_acl_access") == rights


def test_a_full_disk_leaves_the_index_as_it_was():
    index("create", saved("db.npy", DATABASE), "-o", "db.bmx")
    before = Path("db.bmx").read_bytes()
    limited = ["prlimit", f"--fsize={len(before) + 100}"]
    for action in (["add", "db.bmx", "db.npy"], ["create", "db.npy", "db.npy", "-o", "db.bmx"]):
        assert "db.bmx: cannot be written" in refusal("index", *action, "-q", under=limited)
        assert Path("db.bmx").read_bytes() == before
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("index", "choose from create, add, upsert, remove, compact, info"),
        ("index make a.npy", "'make' is not an action"),
        ("index create a.npy", "-o INDEX.bmx"),
        ("index create -o new.bmx", "takes FILE... -o INDEX, but was given 0 files"),
        ("index create a.npy -o a.npy", "also an input"),
        ("index create a.npy -o other.npy", "end its name in .bmx"),
        ("index create a.npy -o absent/new.bmx", "cannot be written: No such file"),
        ("index create a.npy -o .", "Is a directory"),
        ("index create a.npy ids.fps -o new.bmx", "a.npy has no ids, but ids.fps has"),
        ("index create a.npy short.npy -o new.bmx", "166 bits in a row, but short.npy"),
        ("index create ids.fps --ids ids -o new.bmx", "ids.fps has its own"),
        ("index create a.npy --code-bits 1 -o new.bmx", "--code-bits is for vectors"),
        ("index create empty.fps -o new.bmx", "does not say how long"),
        ("index create ids.bmx -o new.bmx", "is an index, which can only be the database"),
        ("index add ids.bmx a.npy", "ids.bmx has ids, but a.npy has none; give them with --ids"),
        ("index add ids.bmx ids.fps some.fps", "some.fps: only some rows have an id"),
        ("index add big.bmx big.npy --ids ids", "big.bmx has no ids, but ids has"),
        ("index add big.bmx a.npy", "pass --bit-order"),
        ("index add big.bmx a.npy --bit-order little", "of big.bmx has a bit set beyond them"),
        ("index add 166.bmx a.npy --bit-order little", "create it again with that --bit-order"),
        ("index add ids.bmx short.npy --ids ids", "ids.bmx has 166 bits in a row, but short.npy"),
        ("index add ids.bmx ids.fps -o new.bmx", "-o is not an option of index add"),
        ("index add a.npy ids.bmx", "a.npy: is not a bitmill index"),
        ("index add absent.bmx a.npy", "absent.bmx: cannot be opened"),
        ("index remove ids.bmx ids", "ids.bmx: no row has the id 'other'"),
        ("index remove big.bmx ids", "ids: line 1: 'mol0' is not a row number"),
        ("index remove ids.bmx", "takes INDEX IDS"),
        ("index compact ids.bmx --json", "--json is not an option of index compact"),
        ("index info ids.bmx -o ids.bmx", "also an input"),
        ("index info -", "cannot come from standard input"),
        ("search ids.bmx -o ids.bmx", "also an input"),
        ("search ids.bmx --ids ids", "got its ids when it was created"),
        ("search ids.bmx --bits 168", "--bits has 168 bits in a row, but ids.bmx"),
        ("search ids.bmx a.npy --encoding sign", "was made of FPS; see --query-encoding"),
        ("search a.npy ids.bmx", "can only be the database"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, words):
    saved("a.npy", QUERIES)
    saved("short.npy", QUERIES[:, :100])
    names("ids", [*IDS[:3], "other"])
    written("empty.fps", "")
    fps("some.fps", QUERIES, ids=["a", "", "c", "d"])
    bitmill("index", "create", fps("ids.fps", QUERIES, HEADER, IDS[:4]), "-o", "ids.bmx")
    bitmill("index", "create", saved("big.npy", packed(DATABASE[-4:] | True)), "-o", "big.bmx")
    bitmill("index", "create", "big.npy", "--bits", 166, "-o", "166.bmx")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal(*command.split(), "--quiet")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_guessed_id_column_cannot_make_a_change_delete_other_rows():
    first = written("a.csv", "tenant_id,x,y\nacme,1.5,0.5\nglobex,0.5,1.5\n")
    more = written("b.csv", "tenant_id,x,y\nacme,2.5,0.5\n")
    both = written("both.csv", Path(first).read_text() + "acme,2.5,0.5\n")
    for files in [both], [first, more]:
        said = index("create", *files, "-o", "db.bmx", status=2).err
        assert "column 1 repeats 'acme', so it may not hold the ids; pass --id-column 1" in said
    assert bitmill("search", both, "-k", 1).out.count("acme") == 5
    index("create", first, "-o", "db.bmx")
    before = Path("db.bmx").read_bytes()
    for action in "add", "upsert":
        said = index(action, "db.bmx", more, status=2).err
        assert "does not guess them; pass --id-column 1" in said
    assert "headed id, _id or doc_id" in refusal("index", "remove", "db.bmx", more)
    assert Path("db.bmx").read_bytes() == before
    assert "replaced 1 row" in index("upsert", "db.bmx", more, "--id-column", "tenant_id").err
    index("create", both, "--id-column", 1, "-o", "db.bmx")
