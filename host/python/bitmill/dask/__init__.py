"""One index over several machines. It needs `pip install "bitmill[dask]"`."""

from ._index import Index

__all__ = ["Index"]
