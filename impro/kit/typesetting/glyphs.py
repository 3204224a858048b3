"""Shaping a line into glyphs, and drawing those."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import uharfbuzz as hb

from impro.arrays import Array
from impro.kit.typesetting.fonts import read_faces
from impro.kit.typesetting.runs import guess_language, split_line
from impro.notes import note

_DARKEST_INK = 0.15  # how much the black parts of a coloured emoji cover


class Glyph(NamedTuple):
    """A glyph of a font, and its place from the line's start, rightward and upward, in ems."""

    font: Any
    number: int
    x: float
    y: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of its ink in ems, counted downward."""
        em = self.font.face.upem
        left, top, width, height = self.font.get_glyph_extents(self.number) or (0, 0, 0, 0)
        x, y = self.x + left / em, -self.y - top / em
        return x, y, x + width / em, y - height / em


class ShapedLine:
    """A line's glyphs, for any size.

    Attributes:
        width: In ems.
        missing: The letters that no font has, which are drawn as boxes.
    """

    def __init__(self, line: str, font_files: Sequence[Path]) -> None:
        preferred = [face for path in font_files for face in read_faces(path)[:1]]
        if len(preferred) < len(font_files):
            note("the font was not used: only TrueType and OpenType fonts can set this text")
        language = guess_language(line)
        runs = split_line(line, preferred, language)
        self.missing = "".join(run.text for run in runs if not run.face)
        self.glyphs: list[Glyph] = []
        self.width = 0.0
        for run in runs:
            font, buffer = (run.face or preferred[-1]).open(), hb.Buffer()
            buffer.add_codepoints(list(map(ord, run.text)))
            buffer.direction = "rtl" if run.level % 2 else "ltr"
            buffer.script, buffer.language = run.script, language or "und"
            hb.shape(font, buffer)
            em = font.face.upem
            for info, at in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
                if info.codepoint or not run.face:
                    x, y = self.width + at.x_offset / em, at.y_offset / em
                    self.glyphs.append(Glyph(font, info.codepoint, x, y))
                    self.width += at.x_advance / em

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom in ems of its ink and its baseline."""
        lefts, tops, rights, bottoms = zip(
            (0, 0, self.width, 0), *(glyph.box for glyph in self.glyphs), strict=True
        )
        return min(lefts), min(tops), max(rights), max(bottoms)

    def draw(self, canvas: PIL.Image.Image, x: float, y: int, height: int, ink: Any) -> None:
        """Draw it from a point on its baseline, with ``height`` pixels to the em."""
        for glyph in self.glyphs:
            left, top, right, bottom = (height * side for side in glyph.box)
            if right > left:
                corner = int(np.floor(x + left)), int(np.floor(y + top))
                size = int(np.ceil(x + right)) - corner[0], int(np.ceil(y + bottom)) - corner[1]
                origin = x + height * glyph.x - corner[0], y - height * glyph.y - corner[1]
                cover = _rasterize(glyph, height, origin, size)
                canvas.paste(ink, corner, PIL.Image.fromarray(cover))


def _rasterize(
    glyph: Glyph, height: int, origin: tuple[float, float], size: tuple[int, int]
) -> Array:
    """How much a glyph covers of each pixel of its box, in which ``origin`` is its own."""
    font, face = glyph.font, glyph.font.face
    if face.has_color_png and (png := font.get_glyph_color_png(glyph.number).data):
        picture = PIL.Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGBA")
        return _to_stencil(picture.resize(size, PIL.Image.Resampling.LANCZOS))
    is_painted = face.glyph_has_color_paint(glyph.number)
    raster, scale = hb.RasterPaint() if is_painted else hb.RasterDraw(), height / face.upem
    raster.transform = scale, 0, 0, -scale, *origin
    raster.extents = hb.RasterExtents(0, 0, *size, 0)
    (raster.paint_glyph if is_painted else raster.draw_glyph)(font, glyph.number)
    made = raster.render()
    size, stride = (made.extents.width, made.extents.height), made.extents.stride
    if is_painted:
        return _to_stencil(PIL.Image.frombytes("RGBA", size, made.buffer, "raw", "BGRa", stride))
    return np.asarray(PIL.Image.frombytes("L", size, made.buffer, "raw", "L", stride))


def _to_stencil(picture: PIL.Image.Image) -> Array:
    """A coloured emoji in one ink. Its dark parts, such as eyes, become holes."""
    brightness = np.asarray(picture.convert("RGB")).max(axis=2) / 255
    cover = np.asarray(picture)[..., 3] * (_DARKEST_INK + (1 - _DARKEST_INK) * brightness)
    return np.asarray(cover.round(), np.uint8)
