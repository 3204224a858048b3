"""IMPRO: image-processing pipelines made of plugins."""

from impro import convert
from impro.api import read, read_all, write
from impro.arguments import Frames, OutputFile, Point, Range, Size
from impro.codecs import Codec, Holds, ReadRequest, Strips, stack_fields, stack_shape
from impro.errors import ImproError, PluginError, UsageError
from impro.hooks import hookimpl
from impro.image import Array, Image, Layout
from impro.metadata import Metadata, Origin, Resolution
from impro.notes import note
from impro.operators import operator
from impro.parameters import Parameter
from impro.pipeline.plan import Pipeline
from impro.pipeline.tasks import Result

__version__ = "0.1.0"

__all__ = [
    "Array",
    "Codec",
    "Frames",
    "Holds",
    "Image",
    "ImproError",
    "Layout",
    "Metadata",
    "Origin",
    "OutputFile",
    "Parameter",
    "Pipeline",
    "PluginError",
    "Point",
    "Range",
    "ReadRequest",
    "Resolution",
    "Result",
    "Size",
    "Strips",
    "UsageError",
    "convert",
    "hookimpl",
    "note",
    "operator",
    "read",
    "read_all",
    "stack_fields",
    "stack_shape",
    "write",
]
