"""bench --baseline, with times so far from any real one that the machine's load cannot matter.
tests/unit/baseline.c has the close calls."""

import json
from pathlib import Path

import pytest
from program import FAILED, bitmill, refusal, shimmed, written

# Users keep their baselines, so this file must open for as long as the schema is 1. Never edit it.
STORED = Path(__file__).parent / "data/baseline-schema-1.json"

BENCH = ["bench", "popcount", "--quick", "--shape", 4096, "--variant", "portable"]
EXAMPLE = shimmed(text="Example", allocation_bytes=2**20)


def changed(**fields):
    document = json.loads(STORED.read_text())
    document["results"][0] |= fields
    return json.dumps(document)


def against(text, *more, status=0):
    path = written("old.json", text)
    return bitmill(*BENCH, "--baseline", path, *more, env=EXAMPLE, status=status)


@pytest.mark.parametrize("lead", ["", "\ufeff"])
def test_a_stored_baseline_still_opens(lead):
    [result] = against(lead + STORED.read_text(), "--json").json["results"]
    assert result["baseline"] == {
        "verdict": "ok",
        "variant": "portable",
        "seconds": 1000,
        "retimings": 0,
        "too_noisy": False,
    }


def test_a_run_is_a_baseline_for_the_next():
    document = bitmill(*BENCH, "--json", env=EXAMPLE).json
    document["results"][0]["seconds"] = 1000
    assert "-100.0% time" in against(json.dumps(document)).out


def test_a_slower_result_fails_however_noisy_the_baseline_was():
    run = against(changed(seconds=1e-15, spread=1e30), "--json", status=FAILED)
    [result] = run.json["results"]
    assert result["baseline"]["verdict"] == "slower"
    assert (result["baseline"]["retimings"], result["baseline"]["too_noisy"]) == (4, False)


def test_a_case_is_held_against_todays_default_variant():
    def by_default(text, status):
        line = [*BENCH[:-2], "--baseline", written("old.json", text)]
        return bitmill(*line, env=EXAMPLE, status=status).out

    assert "-100.0% time against retired" in by_default(changed(variant="retired"), 0)
    assert "MISSING" not in by_default(changed(variant="retired", seconds=1e-15), FAILED)


def test_a_variant_that_was_named_stands_for_no_other():
    assert "MISSING" in against(changed(variant="cpu"), status=FAILED).out


def test_a_missing_result_fails():
    results = against(changed(case="8192"), "--json", status=FAILED).json["results"]
    assert (results[-1]["case"], results[-1]["baseline"]["verdict"]) == ("8192", "missing")


def test_text_from_a_baseline_stays_text():
    table = against(changed(case="a\n\x1b[2Jb"), status=FAILED).out
    assert "a??[2Jb  MISSING" in table


def test_another_device_is_refused():
    message = refusal(*BENCH, "--baseline", STORED, env=shimmed(text="Other"))
    assert "measured on 'Example', not on this 'Other'" in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is not JSON"),
        (STORED.read_text()[:200], "line 5 is not JSON"),
        (STORED.read_text().encode("utf-16"), "save it as UTF-8"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "is not what `bitmill bench --json` writes"),
        ('{"schema": 2}', "has schema 2"),
        ('{"schema": 1, "device": {"name": "Example"}, "results": []}', "no timed results"),
        (changed(seconds="fast"), "result 0 is malformed"),
        (changed(seconds=-1), "must be positive"),
        (changed(operation="pop\ncount"), "not the name of an operation"),
    ],
    ids=range(10),
)
def test_a_bad_file(content, words):
    assert words in refusal(*BENCH, "--baseline", written("old.json", content))


def test_a_bad_tolerance():
    assert "needs --baseline" in refusal(*BENCH, "--tolerance", "5%")
    assert "a percentage" in refusal(*BENCH, "--baseline", STORED, "--tolerance", "-5%")
    assert "% sign" in refusal(*BENCH, "--baseline", STORED, "--tolerance", "0.05")
