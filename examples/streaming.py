from impro import Image, ImproError, Size, by_strips, hookimpl, with_rows


def darkest_to_zero(image: Image) -> Image:
    """Subtract the darkest sample."""
    darkest = min(strip.values.real.min() for strip in image.strips())
    return by_strips(lambda strip: strip.with_values(strip.values - darkest), image)


def even_rows(image: Image) -> Image:
    """Keep one field of an interlaced picture."""
    if image.height < 2:
        raise ImproError("it needs two rows")
    size = Size(image.width, image.height // 2)
    return with_rows(image, size, lambda top, bottom: image.rows(2 * top, 2 * bottom)[::2])


@hookimpl
def impro_operators():
    return [darkest_to_zero, even_rows]
