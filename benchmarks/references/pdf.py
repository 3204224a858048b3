"""PDF: each page against Poppler's drawing of it. Where that differs, Ghostscript's decides.

Neither shares code with PDFium. They differ from each other on inks and on substituted fonts.
"""

import io
import math
import re

import cv2
import numpy as np
import pikepdf
from PIL.PpmImagePlugin import PpmImageFile

import impro
from references import Misread, NoReference, expect_close, expect_same, output_of

READER = "Poppler, Ghostscript"
EXTENSIONS = ("pdf",)

# Renderers differ in how they smooth edges and thin lines, and in the fonts that they substitute.
# So pages are compared in cells of about 3 mm, in which a missing word or a box still shows.
_CELLS_ALONG = 100
_LEAST_CELL_PIXELS = 8
_MEAN, _MOST = 5, 64  # of 255
_LEAST_SIDE = 100  # a picture of a few pixels is enlarged, as they cannot draw so small a page
_SCAN_SHARE = 0.69  # of its page, that a scan covers at least
_SLACK_PIXELS = 2  # each edge is rounded


def judge(path, images):
    sizes = _sizes_in_inches(path)
    expect_same("pages", len(images), len(sizes))
    for number, (image, inches) in enumerate(zip(images, sizes, strict=True), start=1):
        zoom = math.ceil(_LEAST_SIDE / max(image.size))
        dpi = np.multiply(image.metadata.resolution.dpi, zoom)
        size = np.multiply(inches, dpi).round().astype(int)
        if math.prod(image.size) * zoom**2 < _SCAN_SHARE * math.prod(size.tolist()):
            raise Misread(f"page {number}: {image.size} is too small for {inches.round(2)} inches")
        colors = impro.convert.to_rgb(impro.convert.to_srgb(image))
        ours = impro.convert.rescale(colors, np.uint8, 255).pixels.repeat(zoom, 0).repeat(zoom, 1)
        try:
            _compare(ours, _by_poppler(path, number, size))
        except (Misread, NoReference) as first:
            try:
                _compare(ours, _by_ghostscript(path, number, dpi))
            except Misread as second:
                if _has_note_without_icon(path, number):
                    raise NoReference("each viewer has its own icon for a note") from None
                raise Misread(f"page {number}: Poppler: {first}; Ghostscript: {second}") from None


def _sizes_in_inches(path):
    """As the pages are turned. Poppler ignores /UserUnit, so that is taken from qpdf."""
    told = output_of("pdfinfo", "-l", 10**6, path)
    sides = re.findall(rb"size: +([\d.]+) x ([\d.]+) pts.*\n.*rot: +(\d+)", told)
    turned = [(b, a) if int(angle) % 180 else (a, b) for a, b, angle in sides]
    with pikepdf.open(path) as pdf:
        units = [[float(page.get("/UserUnit", 1))] for page in pdf.pages]
    return np.array(turned).astype(float) * units / 72


def _has_note_without_icon(path, number):
    with pikepdf.open(path) as pdf:
        annotations = pdf.pages[number - 1].get("/Annots", [])
        return any(each.get("/Subtype") == "/Text" and "/AP" not in each for each in annotations)


def _by_poppler(path, number, size):
    scale = ("-scale-dimension-before-rotation", "-scale-to-x", size[0], "-scale-to-y", size[1])
    return _rgb(output_of("pdftoppm", "-cropbox", "-f", number, "-l", number, *scale, path))


def _by_ghostscript(path, number, dpi):
    page = (f"-sPageList={number}", "-dUseCropBox", "-dPrinted=false", f"-r{dpi[0]}x{dpi[1]}")
    device = ("-sDEVICE=ppmraw", "-dTextAlphaBits=4", "-dGraphicsAlphaBits=4")
    return _rgb(output_of("gs", "-q", "-sstdout=%stderr", *page, *device, "-o", "-", path))


def _rgb(ppm):
    return np.asarray(PpmImageFile(io.BytesIO(ppm)))


def _compare(ours, theirs):
    margins = np.subtract(theirs.shape, ours.shape)
    if margins.min() < -_SLACK_PIXELS:
        raise Misread(f"shape: {ours.shape}, not {theirs.shape}")
    if margins.max() > _SLACK_PIXELS:
        ours = _on_white_page(ours, theirs)
    cell = max(max(theirs.shape) / _CELLS_ALONG, _LEAST_CELL_PIXELS)
    cells = [max(round(side / cell), 1) for side in theirs.shape[1::-1]]
    ours, theirs = (cv2.resize(p, cells, interpolation=cv2.INTER_AREA) for p in (ours, theirs))
    expect_close(ours, theirs, mean=_MEAN, most=_MOST)


def _on_white_page(scan, page):
    """A scan comes without the page's margins. This puts it back where it fits best."""
    scan = scan[: page.shape[0], : page.shape[1]]
    errors = cv2.matchTemplate(page[..., 1], scan[..., 1], cv2.TM_SQDIFF)
    top, left = np.unravel_index(errors.argmin(), errors.shape)
    placed = np.full_like(page, 255)
    placed[top : top + scan.shape[0], left : left + scan.shape[1]] = scan
    return placed
