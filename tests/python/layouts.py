"""One array's values in the many forms that memory can take."""

import tempfile

import numpy as np


def strided(array):
    wide = np.zeros([2 * extent for extent in array.shape], array.dtype)
    view = wide[(slice(None, None, 2),) * array.ndim]
    view[...] = array
    return view


def padded(array):
    return np.concatenate([array, array], axis=-1)[..., : array.shape[-1]]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def mapped(array):
    with tempfile.TemporaryFile() as file:
        file.write(bytes(128) + array.tobytes())  # as if after a header
        file.flush()
        return np.memmap(file, array.dtype, "r", offset=128, shape=array.shape)


LAYOUTS = {
    "plain": np.array,
    "fortran": np.asfortranarray,
    "strided": strided,
    "padded": padded,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "mapped": mapped,
}


def in_any_layout(rng, array):
    return LAYOUTS[rng.choice(list(LAYOUTS))](array)
