"""Calls on PyTorch's CUDA tensors, beside the same calls on NumPy arrays."""

from collections.abc import Callable
from typing import Any

from measuring import (
    Bitmill,
    UnavailableError,
    figure,
    optional,
    print_heading,
    print_row,
    wall_seconds,
)

from bitmill import empty_cache, matmul

K = 10


def time_cases(bitmill: Bitmill) -> None:
    import torch

    if not torch.cuda.is_available():
        raise UnavailableError("it finds no GPU")

    def milliseconds(work: Callable[..., object], *operands: Any) -> str:
        return figure(1e3 * wall_seconds(lambda: (work(*operands), torch.cuda.synchronize())))

    def compare(case: str, work: Callable[..., object], *tensors: Any) -> None:
        arrays = [tensor.numpy(force=True) for tensor in tensors]
        print_row(case, milliseconds(work, *tensors), milliseconds(work, *arrays))

    def random(rows: int, columns: int) -> Any:
        return torch.randn(rows, columns, device="cuda")

    def index_afresh(rows: Any) -> None:
        empty_cache()
        bitmill.index(rows, "cosine")

    rows, queries = random(1_000_000, 384), random(10_000, 384)
    factors = [random(4096, 4096) for _ in range(3)]
    index = bitmill.index(rows, "cosine")
    hits = (random(len(queries), K), random(len(queries), K).long())
    print_heading("ms", "CUDA tensors", "NumPy arrays")
    compare("an index of 1M x 384", lambda x: bitmill.index(x, "cosine"), rows)
    compare("the same after empty_cache", index_afresh, rows)
    compare("10,000 queries", lambda x, *out: index.search(x, K, out=out), queries, *hits)
    compare("fp32 4096^3", lambda a, b, c: matmul(a, b, out=c, device=bitmill.spec), *factors)
    print_row("PyTorch's 4096^3", milliseconds(lambda a, b, c: torch.mm(a, b, out=c), *factors), "")


def compare_tensors(bitmill: Bitmill) -> None:
    with optional("PyTorch"):
        time_cases(bitmill)
