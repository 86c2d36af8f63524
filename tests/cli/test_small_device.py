"""A device with groups of 64, 16 KiB of local memory, no images and little room."""

from program import bitmill, choices, shimmed

SMALL = shimmed(local_bytes=16 * 2**10, allocation_bytes=16 * 2**20, no_images=1) | {
    "POCL_MAX_WORK_GROUP_SIZE": "64",
    "POCL_MEMORY_LIMIT": "1",
}


def test_check_passes_and_gives_the_reason_for_each_skip():
    results = bitmill("check", "--json", env=SMALL).json["results"]
    verified = {(r["operation"], r["variant"]) for r in results if r.get("verified")}
    plainest = dict.fromkeys(choices("check"), "portable") | {"scores": "matrix"}
    assert verified >= set(plainest.items())
    reasons = {(r["operation"], r["variant"]): r["skipped"] for r in results if "skipped" in r}
    assert "the device allows 64" in reasons["sgemm", "tiled"]
    assert "needs images" in reasons["sgemm", "tiled-image"]


def test_bandwidth_fits_itself_to_the_device():
    results = bitmill("bandwidth", "--offsets", 0, "--strides", 1, "--json", env=SMALL).json[
        "results"
    ]
    assert all(result["verified"] for result in results)
