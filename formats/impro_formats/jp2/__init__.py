"""JPEG 2000, by OpenJPEG. Its Python wrappers leave the boxes and the colours to their caller."""

from impro_formats.jp2.reading import read
from impro_formats.jp2.writing import write

__all__ = ["read", "write"]
