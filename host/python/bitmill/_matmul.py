"""Matrix products, with NumPy's rules for shapes."""

from math import prod
from typing import Any

import numpy as np

from ._arrays import ArrayLike, is_on_device
from ._devices import DeviceLike
from ._factors import Packed, as_bytes, lay_out
from ._library import CData, choose, ffi, lib, new_struct
from ._operands import Host, Operand, as_operand, contiguous, site_of
from ._outputs import Output
from ._progress import Progress
from ._tensors import Tensor, cuda_tensor

MATHS = {"fma": lib.BITMILL_MATH_FMA, "split": lib.BITMILL_MATH_SPLIT}

# With so few lines in a factor, or elements in the result, reading the factors takes most time.
FEW_LINES = 16
FEW_RESULTS = 128 * 128

BYTE_TYPES = {np.dtype(np.uint8): "u8", np.dtype(np.int8): "s8"}
MOST_BYTE_TERMS = lib.bitmill_igemm_max_k(lib.BITMILL_U8, lib.BITMILL_U8)

Factor = Any  # an operand, or a Packed


def as_factor(value: ArrayLike, name: str, summed_axis: int) -> Factor:
    if not isinstance(value, Packed):
        return cuda_tensor(value) or as_operand(value, name)
    if value._axis != summed_axis:
        raise ValueError(f"{name} must be packed with axis={summed_axis}, or be the .T of one")
    return value


def holds_integers(factor: Factor) -> bool:
    return isinstance(factor, Packed) or factor.dtype.kind != "f"


class Product:
    """Two factors as matrices, or as two stacks of as many matrices."""

    def __init__(self, a: Factor, b: Factor) -> None:
        if not a.shape or not b.shape:
            raise ValueError("a factor is a scalar; it needs at least one axis")
        m, self.k = a.shape[-2:-1], a.shape[-1]
        n = b.shape[-1:] if len(b.shape) > 1 else ()
        if self.k != b.shape[-1 - len(n)]:
            raise ValueError(f"a has shape {a.shape} and b {b.shape}; their inner sizes must match")
        self.stack: tuple[int, ...] = ()
        if len(b.shape) > 2:
            self.stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
            self.shape = self.stack + m + n
        else:  # a stack of A is then one tall matrix
            m = a.shape[:-1]
            self.shape = m + n
        self.m, self.n = prod(m), prod(n)
        self.batch = ffi.NULL
        if self.stack:
            self.batch = ffi.new("bitmill_batch *", (prod(self.stack), 0, 0, self.m * self.n))

    def sizes(self) -> dict[str, CData]:
        return {"m": self.m, "n": self.n, "k": self.k, "batch": self.batch}

    def factor_fields(self, site: Host, factor: Factor, name: str) -> dict[str, CData]:
        """Those that bitmill_sgemm_args and bitmill_igemm_args have in common. It also sets the
        factor's stride in `batch`."""
        rows, columns = (self.m, self.k) if name == "a" else (self.k, self.n)
        if len(factor.shape) > 2 and self.stack:
            stored, is_transposed = self.lay_out_stack(factor, name)
            pitch = rows if is_transposed else columns
            setattr(self.batch, "stride_" + name, rows * columns)
        else:
            if len(factor.shape) != 2:
                factor = contiguous(factor, name).reshape(rows, columns)
            stored, is_transposed, pitch = lay_out(factor)
        return {name: site.pointer(stored), "transpose_" + name: is_transposed, "ld" + name: pitch}

    def lay_out_stack(self, factor: Operand, name: str) -> tuple[Operand, bool]:
        """One matrix after another, and whether they are stored transposed."""
        if factor.shape[:-2] != self.stack:
            if is_on_device(factor):
                raise ValueError(f"{name} is a pyopencl array, so it cannot be broadcast")
            broadcast: Any = Tensor.broadcast_to if isinstance(factor, Tensor) else np.broadcast_to
            factor = broadcast(factor, self.stack + factor.shape[-2:])
        if isinstance(factor, np.ndarray) and not factor.flags.c_contiguous:
            transposed = factor.swapaxes(-1, -2)
            if transposed.flags.c_contiguous:
                return transposed, True
        return contiguous(factor, name), False


def multiply_floats(
    site: Host,
    product: Product,
    a: Operand,
    b: Operand,
    c: Output,
    progress: Progress,
    **fields: Any,
) -> None:
    for name, factor in (("a", a), ("b", b)):
        floats = factor if factor.dtype == np.float32 else contiguous(factor, name, np.float32)
        fields |= product.factor_fields(site, floats, name)
    args = new_struct("bitmill_sgemm_args", c=c.pointer(), **product.sizes(), **fields)
    site.run(progress, "matmul", lib.bitmill_sgemm, args)


def typed(factor: Factor, name: str, type_name: str | None) -> tuple[Factor, int]:
    if not isinstance(factor, Packed):
        return as_bytes(factor, name, name + "_type", type_name)
    if type_name not in (None, factor.type):
        raise ValueError(f"{name}_type is {type_name!r}, but {name} was packed as {factor.type}")
    return factor, 0


def multiply_integers(
    site: Host,
    product: Product,
    a: tuple[Factor, int],
    b: tuple[Factor, int],
    c: Output,
    progress: Progress,
) -> None:
    fields = product.sizes()
    for name, (factor, int_type) in (("a", a), ("b", b)):
        if isinstance(factor, Packed):
            fields["packed_" + name] = factor._place[0]
            site.bytes += factor.device_bytes // factor.device.compute_units
        else:
            fields |= product.factor_fields(site, factor, name)
            fields[name + "_type"] = int_type
    args = new_struct("bitmill_igemm_args", c=c.pointer(may_fail_midway=True), **fields)
    site.run(progress, "matmul", lib.bitmill_igemm, args)


def gains_from_narrow_types(product: Product, a: Factor, b: Factor) -> bool:
    """Whether finding the narrowest types of int8 and uint8 arrays repays a pass over them."""
    is_light = min(product.m, product.n) <= FEW_LINES or product.m * product.n <= FEW_RESULTS
    return not is_light or product.k > MOST_BYTE_TERMS or Packed in (type(a), type(b))


def site_of_factors(device: DeviceLike, a: Factor, b: Factor, out: object) -> Host:
    packed = a if isinstance(a, Packed) else b
    if isinstance(packed, Packed) and device is None and not any(map(is_on_device, (a, b, out))):
        return Host(packed._context)
    return site_of(device, a, b, out)


def matmul(
    a: ArrayLike | Packed,
    b: ArrayLike | Packed,
    *,
    a_type: str | None = None,
    b_type: str | None = None,
    math: str | None = None,
    out: ArrayLike | None = None,
    device: DeviceLike = None,
    progress: Progress = False,
) -> Any:
    """a @ b: exact in int32 for integers of up to 8 bits, and in float32 for floats.

    Args:
        a_type: Takes `a` as integers of this type: "u1" to "u8", "s2" to "s8", or "pm1" for -1 and
            +1. Default: the narrowest that holds its values.
        b_type: Likewise.
        math: Multiplies in float32, whatever the factors hold. "fma" is the default for floats.
            "split" lets tensor cores take three TF32 products, which keep about 22 bits.
        out: An array or a tensor of the result's shape and type, which is filled and returned.
    """
    a, b = as_factor(a, "a", summed_axis=1), as_factor(b, "b", summed_axis=0)
    product = Product(a, b)
    site = site_of_factors(device, a, b, out)
    a, b = site.within_reach(a, "a"), site.within_reach(b, "b")
    has_types = (a_type, b_type) != (None, None) or Packed in (type(a), type(b))
    if math is not None and has_types:
        raise ValueError("math multiplies in fp32, so it cannot go with types or packed factors")
    if math is None and (has_types or holds_integers(a) or holds_integers(b)):
        c = Output(site, out, "out", product.shape, np.int32)
        if not gains_from_narrow_types(product, a, b):
            a_type = BYTE_TYPES.get(a.dtype) if a_type is None else a_type
            b_type = BYTE_TYPES.get(b.dtype) if b_type is None else b_type
        multiply_integers(site, product, typed(a, "a", a_type), typed(b, "b", b_type), c, progress)
    else:
        c = Output(site, out, "out", product.shape, np.float32)
        method = choose("math", math or "fma", MATHS)
        multiply_floats(site, product, a, b, c, progress, math=method, alpha=1)
    return c.finish()
