"""Integer products beside cuBLAS, PyTorch and OpenBLAS."""

from collections.abc import Callable

from blas import CuBlas, OpenBlas
from measuring import (
    Bitmill,
    Shape,
    UnavailableError,
    against,
    figure,
    median_seconds,
    optional,
    print_heading,
    print_row,
)

# A few rows against the weights of a layer, and a small result with many terms.
LAYERS = [*(Shape(m, 8192, 8192) for m in (32, 128, 256, 512)), Shape(512, 14336, 4096)]
LONG_TERMS = Shape(256, 256, 131008)


def torch_seconds(shape: Shape) -> float:
    """`torch._int_mm` by device events, with B in whichever layout is faster."""
    import torch

    if not torch.cuda.is_available():
        raise UnavailableError("it sees no GPU")

    def random(rows: int, columns: int) -> torch.Tensor:
        return torch.randint(-128, 128, (rows, columns), dtype=torch.int8, device="cuda")

    a = random(shape.m, shape.k)
    c = torch.empty(shape.m, shape.n, dtype=torch.int32, device="cuda")
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

    def timer(b: torch.Tensor) -> Callable[[], float]:
        def step() -> float:
            # Untimed calls first keep the device busy while Python enqueues the timed one.
            for _ in range(3):
                torch._int_mm(a, b, out=c)
            start.record()
            torch._int_mm(a, b, out=c)
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1e3

        return step

    layouts = (random(shape.k, shape.n), random(shape.n, shape.k).T)
    return min(median_seconds(timer(b)) for b in layouts)


def compare_igemm(bitmill: Bitmill) -> None:
    shape = Shape(8192, 8192, 8192) if bitmill.on_gpu else Shape(2048, 2048, 8192)
    unit, name = (1e12, "TOP/s") if bitmill.on_gpu else (1e9, "GOP/s")
    peer = "cuBLAS int8" if bitmill.on_gpu else "OpenBLAS SGEMM"
    cases = {
        "u1 x u1": ["--a-type", "u1"],
        "s8 x s8": ["--a-type", "s8"],
        "s8 x s8, packing A": ["--a-type", "s8", "--unpacked-a"],
    }
    with optional(peer):
        measure = CuBlas().int8_seconds if bitmill.on_gpu else OpenBlas().sgemm_seconds
        print_heading(f"{shape}, {name}", "variant", "bitmill", peer)
        for label, options in cases.items():
            ours = bitmill.bench("igemm", *shape.options, *options)[0]
            theirs = against(ours["rate"], shape.operations / measure(shape), unit)
            print_row(label, ours["variant"], figure(ours["rate"] / unit), theirs)


def compare_layers(bitmill: Bitmill) -> None:
    """A figure in brackets is the rate of s8 x s8 over PyTorch's, or that of s8 x s4 over it."""
    shapes = [*LAYERS, LONG_TERMS]
    options = [option for shape in shapes for option in shape.options]
    with optional("PyTorch"):
        peers = [shape.operations / torch_seconds(shape) for shape in shapes]
        types = ["--a-type", "s8", "--b-type", "s8", "--b-type", "s4"]
        results = bitmill.bench("igemm", *options, *types)
        rates = [result["rate"] for result in results if result["operation"] == "igemm"]
        print_heading("TOP/s", "s8 x s8", "torch._int_mm", "s8 x s4")
        for shape, peer, wide, narrow in zip(shapes, peers, rates[::2], rates[1::2], strict=True):
            share = f"{figure(narrow / 1e12)} ({narrow / wide:.2f}x)"
            print_row(shape, figure(wide / 1e12), against(wide, peer, 1e12), share)
