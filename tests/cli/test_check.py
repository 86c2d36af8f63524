import re

import pytest
from program import FAILED, NOTHING_TO_RUN, bitmill, every_variant, refusal, shimmed

ON_CPU = ["--device", "cpu"]


def test_every_variant_is_right_unless_it_needs_nvidia_or_amx():
    results = bitmill("check", "--json", *ON_CPU).json["results"]
    verified = {(r["operation"], r["variant"]) for r in results if r.get("verified")}
    skipped = [r for r in results if re.search("NVIDIA|with AMX", r.get("skipped", ""))]
    foreign = {(r["operation"], r["variant"]) for r in skipped}
    assert verified | foreign == set(every_variant())
    assert len({(r["operation"], r["variant"], r["case"]) for r in results}) == len(results)


def test_the_table_has_a_line_for_each_variant():
    table = bitmill("check", "popcount", "--quick", "--seed", 5, *ON_CPU).out
    assert "seed 5" in table
    assert re.search(r"^popcount +portable +\d+  ok$", table, re.MULTILINE)
    assert re.search(r"^popcount +ptx +0  skipped: .*NVIDIA", table, re.MULTILINE)
    assert re.search(r"^Cases: \d+ passed, 0 failed", table, re.MULTILINE)


def test_ptx_elsewhere_checks_nothing():
    assert "nothing was checked" in bitmill("check", "--ptx", *ON_CPU, status=NOTHING_TO_RUN).err


def test_an_operation_of_which_no_variant_can_run_is_a_failure():
    no_groups = shimmed(kernel_group=0)
    run = bitmill("check", "popcount", "--quick", env=no_groups, status=FAILED)
    assert "no variant of popcount could run" in run.err
    bitmill(
        "check", "popcount", "--quick", "--variant", "cpu", env=no_groups, status=NOTHING_TO_RUN
    )
    bitmill("check", "popcount", "bitextract", "--quick", "--variant", "cpu", *ON_CPU)


def test_require_turns_a_skip_into_a_failure():
    args = ["check", "popcount", "--quick", *ON_CPU, "--require", "portable"]
    bitmill(*args)
    assert "needs NVIDIA" in bitmill(*args, "--require", "ptx", status=FAILED).out
    bitmill("check", "--ptx", "--require", "ptx", *ON_CPU, status=FAILED)


def test_a_wrong_result_is_reported_and_its_seed_replays_it():
    def failing(*more):
        args = ["check", "bitextract", "--quick", *more]
        return bitmill(*args, env=shimmed(idle=1), status=FAILED)

    def on_buffers(document):
        """Host operands come back from scratch memory, which an idle device leaves arbitrary."""
        return [result for result in document["results"] if not result["case"].endswith(",host")]

    first = failing("--json").json
    wrong = next(result for result in first["results"] if result.get("verified") is False)
    assert sorted(wrong["mismatch"]) == ["actual", "expected", "index"]
    assert on_buffers(failing("--json", "--seed", first["seed"]).json) == on_buffers(first)
    assert on_buffers(failing("--json", "--seed", first["seed"] + 1).json) != on_buffers(first)
    assert "Add --seed 5 to replay" in failing("--seed", 5).out


def test_a_variant_that_does_not_build_is_a_failure():
    broken = shimmed(prologue="#ifdef NATIVE_CPU\n#error planted\n#endif")
    table = bitmill("check", "popcount", "--quick", env=broken, status=FAILED).out
    assert re.search(r"cpu +1  FAILED 1\n.*did not build.*planted", table)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sort", "'sort' is not an operation"),
        ("popcount --require tiled", "'tiled' is not a variant"),
        ("--seed -1", "--seed is '-1'"),
    ],
)
def test_bad_usage(line, words):
    assert words in refusal("check", *line.split())
