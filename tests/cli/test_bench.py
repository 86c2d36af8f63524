"""What bench and bandwidth report. No test depends on how fast anything ran."""

import json
import re
import time
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest
from program import FAILED, bitmill, choices, refusal, shimmed, written

TINY = ["bench", "popcount", "--quick", "--shape", 4096]


def svg_texts(path):
    return [text.text for text in ET.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_quick_verifies_and_times_every_operation():
    document = bitmill("bench", "--quick", "--json", "--plot", "out.svg").json
    assert document["schema"] == 1
    assert {"index", "name", "vendor", "driver", "ptx"} <= set(document["device"])
    assert {result["operation"] for result in document["results"]} == set(choices("bench"))
    for result in document["results"]:
        assert result["verified"] is True
        assert result["samples"] >= 3
        assert result["unit"] in ("B/s", "FLOP/s", "OP/s", "pair/s", "row/s", "pick/s")
    labels = svg_texts("out.svg")
    for unit in {result["unit"] for result in document["results"]}:
        assert any(re.fullmatch(rf"rate \(.?{unit}\)", label) for label in labels), unit


def test_a_rate_is_the_work_over_the_time_and_a_share_of_its_ceiling():
    document = bitmill("bench", "sgemm", "--quick", "--shape", "30x20x10", "--json").json
    [result] = document["results"]
    assert result["case"] == "30x20x10"
    assert result["rate"] * result["seconds"] == pytest.approx(2 * 30 * 20 * 10, rel=1e-4)
    assert result["share"] * document["ceilings"]["fp32"] == pytest.approx(result["rate"], rel=1e-4)


def test_instructions_count_a_multiply_add_as_two():
    document = bitmill("bench", "instructions", "--quick", "--json", "--device", "cpu").json
    results = {result["case"]: result for result in document["results"]}
    work = {case: result["rate"] * result["seconds"] for case, result in results.items()}
    shares = {"popcount": 1, "bitextract": 1, "bitinsert": 1, "int32": 2, "fp32": 2, "dot4": 8}
    assert {case: work[case] / work["popcount"] for case in shares} == pytest.approx(shares, 1e-4)
    assert (results["fp32"]["unit"], results["int32"]["unit"]) == ("FLOP/s", "OP/s")
    assert document["ceilings"]["fp32"] == results["fp32"]["rate"]


@pytest.mark.parametrize(
    ("line", "last_column"),
    [(["bench", "instructions", "--quick"], "rate"), (TINY, "share of the ceiling")],
)
def test_the_table_has_a_share_column_only_if_a_result_has_a_ceiling(line, last_column):
    heading = bitmill(*line).out.splitlines()[2]
    assert heading.split("  ")[-1].strip() == last_column


def test_an_instruction_that_skips_a_round_gets_no_rate():
    env = shimmed(find="round = 0; round < rounds", plant="round = 1; round < rounds")
    run = bitmill("bench", "instructions", "--quick", "--json", env=env, status=FAILED)
    scalar = run.json["results"][:6]
    assert [(result["verified"], "rate" in result) for result in scalar] == [(False, False)] * 6


def test_probes_of_memory_that_do_nothing_get_no_time():
    args = ["--size", "16KiB", "--offsets", 0, "--strides", 1, "--json"]
    results = bitmill("bandwidth", *args, env=shimmed(idle=1), status=FAILED).json["results"]
    probes = [r for r in results if r["case"].startswith(("latency", "local"))]
    assert [(result["verified"], "seconds" in result) for result in probes] == [(False, False)] * 3


def test_compiling_is_never_counted_as_running():
    """A search builds kernels between its passes, and PoCL compiles again at a first launch."""
    rows = written("rows.fps", "#FPS1\n0f\ta\nff\tb\n")
    start = time.monotonic()
    said = bitmill("search", rows, "-v", env=shimmed(slow_compiler=1)).err
    elapsed = time.monotonic() - start

    def seconds(pattern):
        scales = {"s": 1, "ms": 1e-3, "us": 1e-6}
        return [float(n) * scales[unit] for n, unit in re.findall(pattern + r"(\S+) (.?s)\b", said)]

    [indexing], [running], [building] = map(seconds, ["rows in ", r"variant \S+: ", r"\(build "])
    assert building >= 0.99 * (sum(seconds(r"built \S+ in ")) + 0.5)
    assert indexing + running + building <= 1.01 * elapsed


def test_a_table_gives_sizes_their_units():
    table = bitmill("bench", "bandwidth", "--quick", "--shape", 4096, "--variant", "portable").out
    assert "read,size=16 KiB " in table


def test_the_table_of_all_variants():
    table = bitmill(*TINY, "--all-variants", env=shimmed(allocation_bytes=2**20)).out
    assert re.search(r"^popcount +ptx +4096 +skipped: .*NVIDIA", table, re.MULTILINE)
    bars = re.findall(r"^(popcount .*B/s  )[#.]{20} .* read, may be cached", table, re.MULTILINE)
    assert len(bars) >= 2
    assert len(set(map(len, bars))) == 1


def test_a_wrong_result_gets_no_speed():
    [result] = bitmill(*TINY, "--json", env=shimmed(idle=1), status=FAILED).json["results"]
    assert result["verified"] is False
    assert not {"seconds", "rate"} & set(result)


def test_event_times_that_are_too_short_give_way_to_the_wall_clock():
    args = ["bench", "sgemm", "--quick", "--variant", "naive", "--shape", "384x384x384", "--json"]
    [result] = bitmill(*args, env=shimmed(fast_clock=1)).json["results"]
    assert result["clock"] == "wall"


def test_a_product_can_be_timed_with_its_packing():
    args = ["--shape", "40x24x300", "--a-type", "s8", "--unpacked-a", "--quick", "--json"]
    product = bitmill("bench", "igemm", *args).json["results"][0]
    assert product["case"] == "40x24x300,s8*s8,unpacked-a"
    assert product["verified"]


def test_bandwidth_sweeps_and_plots_what_was_asked_for():
    args = ["--offsets", "0, 3", "--strides", "1,5", "--size", "64KiB", "--plot", "out.svg"]
    document = bitmill("bandwidth", *args, "--json", "--device", "cpu").json
    results = {result["case"]: result for result in document["results"]}
    points = ["offset=0", "offset=3", "stride=1", "stride=5"]
    assert set(results) == {
        *("read", "write", "copy", "launch"),
        *(f"{access},{point}" for access in ("read", "write") for point in points),
        *(f"{kind},size={size}" for kind in ("read", "latency") for size in (16384, 32768, 65536)),
        *("local,read", "local,latency"),
        *(f"{way},{kind}" for way in ("upload", "download") for kind in ("pageable", "pinned")),
    }
    assert all(result["verified"] for result in results.values())

    strided = results["write,stride=5"]
    assert strided["rate"] * strided["seconds"] == pytest.approx(4 * 3277, rel=1e-4)
    assert results["upload,pinned"]["zero_copy"] is True
    assert "rate" not in results["upload,pinned"]
    assert "rate" not in results["latency,size=16384"]
    assert results["local,read"]["unit"] == "B/s"
    assert {"offset (floats)", "stride (floats)", "working set", "time (ns)"} <= set(
        svg_texts("out.svg")
    )


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ('</text><a href="x">&amp;\'\\%s%n]]>',) * 2,
        ("Grafikkarte™ 图形",) * 2,
        ("two\nlines\x1b[2J", "two?lines?[2J"),
        ("Latin-1 \udcae", "Latin-1 ?"),
        ("not in XML \uffff", "not in XML ???"),
        ("é" * 200, "?" * 255),
    ],
    ids=["markup", "unicode", "controls", "not UTF-8", "noncharacter", "cut in a character"],
)
def test_driver_strings_stay_text(name, shown):
    env = shimmed(text=name, allocation_bytes=2**20)
    bitmill(*TINY, "--json", "-o", "out.json", "--plot", "out.svg", env=env)
    device = json.loads(Path("out.json").read_text())["device"]
    assert [device[key] for key in ("name", "vendor", "driver", "platform")] == [shown] * 4
    assert svg_texts("out.svg")[0] == shown
    assert shown in [d["name"] for d in bitmill("devices", "--json", env=env).json["devices"]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bench sgemm --shape 64", "MxNxK"),
        ("bench popcount --shape 0", "--shape is '0'"),
        ("bench sgemm --shape 4x4x", "--shape is '4x4x'"),
        ("bench sgemm --shape 999999999x999999999x999999999", "nothing could be timed"),
        ("bench popcount --transa", "--transa is for sgemm, which is not being timed"),
        ("bench sgemm --a-type u4", "--a-type is for igemm"),
        ("bench instructions --shape 64", "--shape is not for instructions"),
        ("bench instructions --variant mma --portable", "mma "),
        ("bench --plot out.png", "must name an .svg file"),
        ("bench --variant portable --all-variants", "cannot go with --variant"),
        ("bench bsmad --in-bits 1 --out-bits 32", "128 output words"),
        ("bandwidth --strides 0", "--strides is '0'"),
        ("bandwidth --strides 1,,2", "--strides is '1,,2'"),
        ("bandwidth --offsets 1,1", "different whole numbers"),
        ("bandwidth --offsets -1", "--offsets is '-1'"),
        ("bandwidth --size 1,5GiB", "--size is '1,5GiB'"),
        ("bandwidth --size 0", "at least 4 bytes"),
        ("bandwidth --size 1000TiB", "which is too large"),
        ("bandwidth --size 1e30", "less than 2^62 bytes"),
        ("bandwidth --size 3furlongs", "one of the units KiB"),
        ("bandwidth --size GiB", "a size, such as"),
        ("bandwidth --size 99999GiB", "on this device it must be at most"),
    ],
)
def test_bad_usage(line, words):
    assert words in refusal(*line.split())


def test_from_host_times_a_case_of_its_own():
    args = ["bench", "sgemm", "--shape", "96x96x96", "--from-host", "--quick", "--json"]
    [result] = bitmill(*args).json["results"]
    assert result["verified"]
    assert result["case"].endswith(",host")
    assert "not for bandwidth" in bitmill("bench", "bandwidth", "--from-host", status=2).err
