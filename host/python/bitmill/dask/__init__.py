"""One index over several machines. It needs the package's extra `dask`."""

from ._index import Index

__all__ = ["Index"]
