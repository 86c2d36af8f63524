"""The streaming operations beside clpeak's best read rate."""

import re

from measuring import Bitmill, against, figure, optional, output_of, print_heading, print_row


def clpeak_best(index: str) -> float:
    platform, device = index.split(":")
    command = ["clpeak", "-p", platform, "-d", device, "--global-bandwidth", "--use-event-timer"]
    text = output_of(command)
    return 1e9 * max(map(float, re.findall(r"float\d*\s*:\s*([\d.]+)", text)))


def compare_streams(bitmill: Bitmill) -> None:
    with optional("clpeak"):
        theirs = clpeak_best(bitmill.device["index"])
        print_heading("GB/s", "variant", "bitmill", "share of the ceiling", "clpeak read")
        operations = ("popcount", "bitextract", "bitinsert", "bitpack", "bitunpack", "bsmad")
        results = bitmill.bench("bandwidth", *operations)
        results += bitmill.bench("popcount", "--per", "position")
        results += bitmill.bench("popcount", "--op", "xor")
        for ours in results:
            name = f"{ours['operation']} {ours['case']}"
            share = f"{ours['share']:.2f} of {ours['ceiling']}"
            rate = ours["rate"]
            print_row(name, ours["variant"], figure(rate / 1e9), share, against(rate, theirs, 1e9))
