import numpy as np

from impro import Image, ImproError, Size, by_strips, convert, hookimpl, with_rows


def full_scale(image: Image) -> Image:
    """Multiply so that the brightest sample that shows is white."""
    brightest = max(np.nanmax(convert.flatten(strip, 0).values.real) for strip in image.strips())
    factor = convert.white(image) / (brightest or 1)
    return by_strips(lambda strip: strip.with_values(strip.values * factor), image)


def even_rows(image: Image) -> Image:
    """Keep one field of an interlaced picture."""
    if image.height < 2:
        raise ImproError("it needs two rows")
    size = Size(image.width, image.height // 2)
    return with_rows(image, size, lambda top, bottom: image.rows(2 * top, 2 * bottom)[::2])


@hookimpl
def impro_operators():
    return [full_scale, even_rows]
