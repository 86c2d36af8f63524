"""Writes the binary formats that other programs do, as bytes."""

import io
import json
import struct

import numpy as np
import scipy.io

SAFETENSORS_KINDS = {"u": "U", "i": "I", "f": "F"}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(save=np.savez, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def with_header(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors(**arrays):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in arrays.items():
        kind = array.dtype.kind
        dtype = "BOOL" if kind == "b" else f"{SAFETENSORS_KINDS[kind]}{8 * array.itemsize}"
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    return with_header(header, data)


def one_tensor(dtype, shape, data, size=None):
    offsets = [0, len(data) if size is None else size]
    return with_header({"a": {"dtype": dtype, "shape": shape, "data_offsets": offsets}}, data)


def vecs(rows):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in rows)


def counted(rows):
    """As .fbin and its like."""
    return struct.pack("<II", *rows.shape) + rows.tobytes()


def matrix_market(matrix, **options):
    scipy.io.mmwrite(file := io.BytesIO(), matrix, **options)
    return file.getvalue()


def chunk(tag, data):
    return struct.pack("<Q", len(data)) + tag + data


def fpb(rows, ids, metadata="", stride=None, long_offsets=0):
    """The last `long_offsets` ids get offsets of 64 bits, as those beyond 4 GiB do."""
    width = rows.shape[1]
    stored = np.pad(rows, [(0, 0), (0, (stride or width) - width)])
    arena = struct.pack("<IIB3x", width, stored.shape[1], 3) + stored.tobytes()
    texts = [name.encode() for name in ids]
    offsets = np.cumsum([8, *map(len, texts)])
    short = len(ids) - long_offsets
    names = struct.pack("<II", short, long_offsets) + b"".join(texts)
    names += struct.pack(f"<{short + 1}I{long_offsets}Q", *offsets)
    chunks = [
        chunk(b"META", metadata.encode()),
        chunk(b"AREN", arena),
        chunk(b"FPID", names),
        chunk(b"HASH", bytes(24)),
        chunk(b"FEND", b""),
    ]
    return b"FPB1\r\n\0\0" + b"".join(chunks)


def market(banner, *lines):
    return "\n".join([f"%%MatrixMarket matrix {banner}", *lines, ""]).encode()
